"""What leaves the code around one handler: each function on its stack, and each loop.

These scopes are opened at each entry into the handler, and in a trial also when it has the error.
`Results` is a follower for agent/module/tracer.h, and keeps no frame and no tensor alive.
"""

import contextlib
import inspect
import os
import sys
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from types import CodeType, FrameType
from typing import Any, Protocol

import torch
from torch.distributed.algorithms.join import Join
from torch.utils._pytree import tree_map_only

from oomfuzz_agent.handlers import entries
from oomfuzz_agent.handlers.frames import callers, is_suspended, is_users, variables_of
from oomfuzz_agent.handlers.handling import has_no_handlers
from oomfuzz_agent.handlers.outliving import Variable, blocks_at, outliving
from oomfuzz_agent.probes.inventory import instances, unseen
from oomfuzz_agent.probes.leaves import Leaf, batch_length, fingerprint, leaves_of

_LIBRARY_FRAMES = 8  # beyond these, only the user's own count
# Of each scope, after the one that has the fault; and in a run with no fault.
_MOST_LATER, _MOST = 8, 512


@dataclass
class Scope:
    """The first members are those of model::Result."""

    scope: str
    place: str
    title: str
    depth: int
    has_fault: bool
    arguments: int
    inputs: list[int]
    start: Any  # from `Sink.mark`
    lines: range | None  # None for a call
    variables: tuple[Variable, ...]


class Sink(Protocol):
    def mark(self, has_fault: bool) -> Any:
        """None while nothing is to be recorded."""

    def has_trained(self, start: Any) -> bool: ...
    def send(self, scope: Scope, raised: bool, leaves: list[Leaf]) -> None: ...
    def left_handler(self) -> None: ...
    def next_turn(self) -> None:
        """The loop nearest to the fault has gone on to its next item."""

    def refresh(self) -> None:
        """`wants` has changed."""


def _may_change(value: object) -> bool:
    if isinstance(value, list | dict | set | deque):
        return True
    home = getattr(sys.modules.get(type(value).__module__), "__file__", None)
    return home is not None and is_users(home)


def _look_up(frame: FrameType, variables: Iterable[Variable]) -> Iterator[tuple[str, Any]]:
    own = dict(variables_of(frame)) if variables else {}
    for name, assigned in variables:
        first, *attributes = name.split(".")
        value = own.get(first, frame.f_globals.get(first, own))
        for attribute in attributes:
            value = getattr(value, "__dict__", {}).get(attribute, own)
        if value is not own and (assigned or _may_change(value)):
            yield name, value


def _arguments(frame: FrameType) -> list[Any]:
    info = inspect.getargs(frame.f_code)
    own = dict(variables_of(frame))
    found = [own.get(name) for name in info.args]
    if isinstance(more := own.get(info.varargs or ""), tuple):
        found += more
    if isinstance(named := own.get(info.varkw or ""), dict):
        found += named.values()
    return found


def _data_among(arguments: list[Any]) -> tuple[int, list[int]]:
    with contextlib.suppress(Exception):
        return fingerprint(arguments), [n for each in arguments if (n := batch_length(each))]
    return 0, []


def _readable(named: list[tuple[str, Any]]) -> list[Leaf]:
    """A value may be of any kind. One that cannot be read earns no pass, and spoils no other."""
    leaves: list[Leaf] = []
    for each in named:
        with contextlib.suppress(Exception):
            leaves += leaves_of([each])
    return leaves


def _counted_loop(own: FrameType, line: int) -> tuple[int, int] | None:
    for frame in callers(own):
        file = frame.f_code.co_filename
        at = line if frame is own else frame.f_lineno or 0
        for block in blocks_at(file, at) if frame is own or is_users(file) else ():
            if block.is_loop:
                return (id(frame), block.lines.start) if block.is_counted else None
    return None


class Results:
    def __init__(self, sink: Sink, keeps_returns: bool) -> None:
        self._sink = sink
        self._watch: entries.Watch | None = None
        self._line = 0
        self._handler: tuple[str, int] | None = None
        self._codes: set[CodeType] = set()
        self._open: dict[int, list[Scope]] = {}  # by frame, innermost first
        self._counts: Counter[str] = Counter()
        self._loop: tuple[int, int] | None = None  # the frame and line of that loop, if counted
        self._is_fault: Callable[[BaseException], bool] | None = None
        # Copies of what the handler's function has returned since the fault, for the user's check.
        self.returned: list[Any] | None = [] if keeps_returns else None

    def follow(self, file: str, line: int) -> None:
        self._open.clear()
        self._line = line
        self._watch = entries.Watch(file, line, self._enter, lambda _: None)
        self._sink.refresh()

    def on_handler(self, file: str, line: int, is_fault: Callable[[BaseException], bool]) -> None:
        if self._handler == (file, line):
            return  # only its clause is known better
        self._handler, self._is_fault = (file, line), is_fault
        self.follow(file, line)
        watch = self._watch
        own = (each for each in callers(sys._getframe()) if watch and watch.wants(each.f_code))
        if (frame := next(own, None)) is not None:
            self._enter(frame, has_fault=True)
            self._loop = _counted_loop(frame, line)

    def awaits(self) -> bool:
        """Whether a scope is open that has the fault or, with none, is the handler's own."""
        return any(
            (each.has_fault or self._is_fault is None) and each.depth == 0
            for scopes in self._open.values()
            for each in scopes
        )

    def wants(self, code: CodeType) -> bool:
        return code in self._codes or (self._watch is not None and self._watch.wants(code))

    def on_line(self, frame: FrameType) -> None:
        if self._loop == (id(frame), frame.f_lineno):
            self._loop = None
            if not instances(Join):  # under which ranks may have unequal numbers of batches
                self._sink.next_turn()
        scopes = self._open.get(id(frame), [])
        while scopes and scopes[0].lines and frame.f_lineno not in scopes[0].lines:
            error = sys.exception()
            raised = error is not None and not (self._is_fault and self._is_fault(error))
            self._close(frame, scopes.pop(0), raised, [])
        if self._watch is not None:
            self._watch.on_line(frame)

    def on_return(self, frame: FrameType, raised: bool, value: object) -> None:
        if self._watch is not None:
            self._watch.on_return(frame, raised)
        if not raised and is_suspended(frame):
            return
        for scope in self._open.pop(id(frame), []):
            if not scope.lines:
                self._close(frame, scope, raised, [("", value)])
            elif scope.has_fault and scope.variables and not raised:
                # The run with no fault may have gone on to read them. Nothing is missing here.
                self._leave(scope)
            else:
                scope.variables = ()  # the lines that would have read them are not reached
                self._close(frame, scope, raised, [])

    def _enter(self, frame: FrameType, has_fault: bool = False) -> int:
        start = self._sink.mark(has_fault)
        if start is None:
            return 0
        frames = [
            each
            for each in callers(frame)
            if not (file := each.f_code.co_filename).startswith("<") and not has_no_handlers(file)
        ]
        for depth, each in enumerate(frames):
            if depth < _LIBRARY_FRAMES or is_users(each.f_code.co_filename):
                nesting = sum(outer.f_code is each.f_code for outer in frames[depth + 1 :])
                self._open_in(each, depth, nesting, has_fault, start)
        return 0

    def _open_in(
        self, frame: FrameType, depth: int, nesting: int, has_fault: bool, start: Any
    ) -> None:
        code = frame.f_code
        if code not in self._codes:
            self._codes.add(code)
            self._sink.refresh()
        file, line = code.co_filename, self._line if depth == 0 else frame.f_lineno or 0
        name = os.path.basename(file)
        is_read = depth == 0 or is_users(file)
        wanted: list[tuple[str, int, str, range | None, tuple[Variable, ...]]] = []
        if is_read and (code.co_name == "<module>" or not code.co_name.startswith("<")):
            for block in blocks_at(file, line):
                kind = "loop" if block.is_loop else "statement"
                title = f"the {kind} at {name}:{block.lines.start}"
                wanted.append((kind, block.lines.start, title, block.lines, block.variables))
        if code.co_name != "<module>":
            variables = outliving(code, line) if is_read else ()
            wanted.append(("call", code.co_firstlineno, f"{code.co_qualname}()", None, variables))
        scopes = self._open.setdefault(id(frame), [])
        for kind, first_line, title, lines, variables in reversed(wanted):
            place = f"{name}:{first_line} {kind} {code.co_name} {nesting}"
            most = _MOST if self._is_fault is None else _MOST_LATER
            if any(each.place == place for each in scopes) or self._counts[place] > most:
                continue
            self._counts[place] += not has_fault
            given = _data_among(_arguments(frame)) if lines is None else (0, [])
            facts = kind, place, title, depth, has_fault, *given
            scopes.insert(0, Scope(*facts, start, lines, variables))

    def _close(
        self, frame: FrameType, scope: Scope, raised: bool, named: list[tuple[str, Any]]
    ) -> None:
        if named and not raised and scope.depth == 0 and self.returned is not None:
            with unseen():
                copy = tree_map_only(torch.Tensor, lambda t: t.to("cpu", copy=True), named[0][1])
            self.returned.append(copy)
        # What training leaves in variables is its business: the updates are compared instead.
        if not self._sink.has_trained(scope.start):
            named += _look_up(frame, scope.variables)
        self._sink.send(scope, raised, [] if raised else _readable(named))
        self._leave(scope)

    def _leave(self, scope: Scope) -> None:
        if scope.scope == "statement" and scope.depth == 0:
            self._sink.left_handler()

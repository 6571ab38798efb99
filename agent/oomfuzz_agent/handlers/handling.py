"""Follows the fault's exception, from trace events, to the handler that deals with it.

That is the last `try` or `with` that it reaches before the program goes on. No frame is kept: it
would hold the failed attempt's memory.
"""

import contextlib
import dis
import sys
import threading
from collections.abc import Callable
from traceback import walk_tb  # type: ignore[attr-defined]
from types import CodeType, FrameType
from typing import NamedTuple

from oomfuzz_agent.handlers.errors import causes, files_of_handlers, own_raise
from oomfuzz_agent.handlers.frames import (
    callers,
    instruction_of,
    is_machinery,
    is_suspended,
    is_users,
)
from oomfuzz_agent.handlers.served import errors_given_to, function_of, is_served, only_serves
from oomfuzz_agent.handlers.statements import OOM, Statement, statements_in

ENTER_HANDLER = dis.opmap["PUSH_EXC_INFO"]
# Files whose `except` blocks pass the error on. The tool under test joins them.
NO_HANDLERS = [contextlib.__file__]


def has_no_handlers(file: str) -> bool:
    return is_machinery(file) or file in NO_HANDLERS


_SLIPS = AssertionError, AttributeError, ImportError, LookupError, NameError, OSError, TypeError


class Handler(NamedTuple):
    id: str
    file: str
    line: int  # of the statement
    clause: str  # file:line of the `except`, which may be in a context manager
    names_oom: bool


def handler_at(file: str, statement: Statement, clause: int) -> Handler:
    names_oom = clause in statement.oom_clauses
    return Handler(statement.id_in(file), file, statement.line, f"{file}:{clause}", names_oom)


def _always_raises(code: CodeType) -> bool:
    return not any(each.opname.startswith("RETURN") for each in dis.get_instructions(code))


class Route:
    def __init__(
        self, is_fault: Callable[[BaseException], bool], on_handler: Callable[[Handler], None]
    ) -> None:
        self._is_fault = is_fault
        self._on_handler = on_handler
        self._handler: Handler | None = None
        # While the error is on its way: the frame that it has reached, and that frame's callers.
        self._frames: list[int] = []
        self._arrived_at = 0
        self._is_original = True
        self._deciders: set[CodeType] = set()  # the handler's function and its callers
        self._thrown_into: CodeType | None = None  # a context manager's generator
        self._awaits_callback = False
        self._refuser: CodeType | None = None  # the served function that an error has reached
        self._has_refused = False
        self._thread: threading.Thread | None = None  # that the error is on
        self._bystanders = set(threading.enumerate())

    def is_beside_work(self) -> bool:
        """Whether this thread merely goes on with its own work, while another has the error."""
        own = threading.current_thread()
        is_elsewhere = self._thread not in (None, own) and own in self._bystanders
        return (
            is_elsewhere and bool(self._frames) and bool(self._thread and self._thread.is_alive())
        )

    def frames(self) -> list[int] | None:
        """Those whose lines are of interest, or None for all."""
        is_wide = self._awaits_callback or (self._frames and self._thrown_into is not None)
        return None if is_wide else self._frames

    def on_exception(self, frame: FrameType, error: BaseException) -> None:
        if has_no_handlers(frame.f_code.co_filename):
            return
        if frame.f_code.co_filename == threading.__file__:
            return self._end_thread(frame, error)
        is_original = self._is_fault(error)
        if (is_original or id(frame) in self._frames) and is_served(frame, may_catch=True):
            self._refuser = frame.f_code
        # It has left that function, and reached the framework's.
        elif self._refuser is not None and not is_users(frame.f_code.co_filename):
            self._has_refused |= any(
                it.f_code is self._refuser for it, _ in walk_tb(error.__traceback__)
            )
        if is_original and is_suspended(frame):
            self._thrown_into = frame.f_code
            self._deciders.add(frame.f_code)
            return
        follows = id(frame) in self._frames and any(map(self._is_fault, causes(error)))
        # A function that the handler calls may raise the error again, and catch it again.
        within = any(id(caller) in self._frames[:1] for caller in callers(frame))
        if follows or (is_original and not within):
            self._frames = [id(caller) for caller in callers(frame)]
            self._thread = threading.current_thread()
            self._arrived_at = frame.f_lineno or 0
            self._is_original = is_original
            if (
                self._handler is None
                and is_served(frame, may_catch=False)
                and (served := function_of(frame))
            ):
                self._deciders.add(frame.f_code)
                self._announce(handler_at(frame.f_code.co_filename, served, served.line))
                self._awaits_callback = True

    def _end_thread(self, frame: FrameType, error: BaseException) -> None:
        """Nothing on its way has caught it. What follows is laid at the thread's function."""
        frames = (it for it, _ in walk_tb(error.__traceback__))
        below = [it for it in frames if it.f_code.co_filename != threading.__file__]
        if not below or not self._is_fault(error) or not (function := function_of(below[0])):
            return
        self._frames = []
        own = handler_at(below[0].f_code.co_filename, function, function.line)
        self._announce(own._replace(clause=f"{threading.__file__}:{frame.f_lineno}"))

    def on_line(self, frame: FrameType) -> None:
        if frame.f_code is self._thrown_into and self._handler is not None:
            return self._in_context_manager(frame, self._handler)
        if id(frame) not in self._frames:
            return self._in_callback(frame)
        if sys.exception() is None and instruction_of(frame) != ENTER_HANDLER:
            self._frames, self._thrown_into = [], None
        elif id(frame) == self._frames[0]:
            self._in_frame(frame)

    def _in_frame(self, frame: FrameType) -> None:
        file, line = frame.f_code.co_filename, frame.f_lineno
        for statement in reversed(statements_in(file)):
            if self._arrived_at not in statement.body:
                continue
            blocks = zip(statement.excepts, statement.blocks, strict=True)
            clauses = [clause.start for clause, block in blocks if line in block]
            # A second error that merely passes a `with` is still the first handler's doing.
            if self._is_original and line in statement.clean_up:
                clauses.append(statement.clean_up.start)
            if not clauses:
                continue
            handler = handler_at(file, statement, clauses[0])
            if self._handler is None or self._takes_over(handler, self._handler, frame):
                if self._has_refused:  # the client has a handler of its own, and is judged
                    self._has_refused, self._refuser = False, None
                self._deciders.update(caller.f_code for caller in callers(frame))
                self._announce(handler)
            return

    def _takes_over(self, new: Handler, old: Handler, frame: FrameType) -> bool:
        """A library that does not look for an OOM may only be reporting what `old` has done."""
        is_meant = new.names_oom or is_users(new.file)
        return new[:3] != old[:3] and (is_meant or (self._is_original and not only_serves(frame)))

    def _in_callback(self, frame: FrameType) -> None:
        """A framework may hand the error to a function that the user has registered for it."""
        file = frame.f_code.co_filename
        function = function_of(frame) if self._awaits_callback and is_users(file) else None
        if self._handler is None or function is None or frame.f_lineno not in function.body:
            return
        if only_serves(frame.f_back) and any(map(self._is_fault, errors_given_to(frame))):
            self._announce(self._handler._replace(clause=f"{file}:{function.line}"))

    def _in_context_manager(self, frame: FrameType, handler: Handler) -> None:
        file = frame.f_code.co_filename
        for statement in statements_in(file):
            for clause, block in zip(statement.excepts, statement.blocks, strict=True):
                if frame.f_lineno == block.start:
                    self._thrown_into = None
                    own = handler_at(file, statement, clause.start)
                    self._announce(handler._replace(clause=own.clause, names_oom=own.names_oom))

    def _announce(self, handler: Handler) -> None:
        self._handler = handler
        files_of_handlers.add(handler.file)
        self._awaits_callback = False
        self._on_handler(handler)

    def is_clients(self, error: BaseException) -> bool:
        """Whether it comes from one who has asked a server, which has answered with an error."""
        codes = [frame.f_code for frame, _ in walk_tb(error.__traceback__)]
        return self._has_refused and self._refuser not in codes

    def is_deliberate(self, error: BaseException, failed_again: bool) -> bool:
        """Whether the program ended with this error because it chose to."""
        if (code := own_raise(error)) is None:
            return False
        is_slip = isinstance(error, _SLIPS)
        if not is_slip and OOM.search(f"{type(error).__name__} {error}"):
            return True  # it says that it gives up for want of memory
        if failed_again and (is_users(code.co_filename) or code in self._deciders):
            return True
        decides = code in self._deciders or _always_raises(code)
        return decides and not isinstance(error, AssertionError)

"""Reports each entry into the body of one `try` or `with`, and its exit.

A `Watch` is a follower for agent/module/tracer.h.
"""

import functools
from collections.abc import Callable
from types import CodeType, FrameType

from oomfuzz_agent.handlers.frames import is_suspended
from oomfuzz_agent.handlers.statements import Statement, functions_in, statements_in


class Watch:
    def __init__(
        self, file: str, line: int, enter: Callable[[FrameType], int], leave: Callable[[int], None]
    ) -> None:
        """`leave` gets what `enter` returned."""
        self._file = file
        self._line = line
        self._enter = enter
        self._leave = leave
        self._inside: dict[int, int] = {}  # by frame

    @functools.cached_property
    def _statement(self) -> Statement | None:
        """Not before its code runs: a notebook's cell has no source until then."""
        known = *statements_in(self._file), *functions_in(self._file)
        return next((each for each in known if each.line == self._line), None)

    def wants(self, code: CodeType) -> bool:
        return (
            code.co_filename == self._file
            and self._statement is not None
            and code.co_name == self._statement.function
        )

    def on_line(self, frame: FrameType) -> None:
        if not self.wants(frame.f_code) or self._statement is None:
            return
        if frame.f_lineno not in self._statement.body:
            self._on_leaving(frame)
        elif id(frame) not in self._inside:
            self._inside[id(frame)] = self._enter(frame)

    def on_return(self, frame: FrameType, raised: bool, *_: object) -> None:
        if raised or not is_suspended(frame):
            self._on_leaving(frame)

    def _on_leaving(self, frame: FrameType) -> None:
        if (entry := self._inside.pop(id(frame), None)) is not None:
            self._leave(entry)

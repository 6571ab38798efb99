"""Decides, from trace events, when the fault's exception has been caught.

It is caught on entering an `except` block outside PyTorch, or once a frame that it passed through
goes on without it, as after `contextlib.suppress`. A `with` or a `finally` only sees it go by.
"""

import re
import sys
import threading
from collections.abc import Callable
from types import FrameType

from oomfuzz_agent.handlers.handling import ENTER_HANDLER, has_no_handlers
from oomfuzz_agent.handlers.statements import statements_in

Callback = Callable[[BaseException], None]


def _in_except_block(frame: FrameType, entered_at: int) -> bool:
    """Other than one that the frame was already in when the error reached it, at that line."""
    file = frame.f_code.co_filename
    return not has_no_handlers(file) and any(
        frame.f_lineno in block and entered_at not in clause
        for statement in statements_in(file)
        for clause, block in zip(statement.excepts, statement.blocks, strict=True)
    )


def _pattern_for(message: str) -> re.Pattern[str]:
    """Without the figures, so that it also knows a lasting fault's later errors."""
    words = re.split(r"[\d\n]", message, maxsplit=1)[0]
    # When a driver call fails, its caller chooses the words.
    own = re.escape(words) if words else r"(?i:memory|alloc|\boom\b)"
    # PyTorch catches the OOM of each cuDNN engine's workspace, and says this if none is left.
    return re.compile(f"{own}|was unable to find an engine")


class Watch:
    def __init__(self, message: bytes, on_raised: Callback, on_caught: Callback) -> None:
        self._pattern = _pattern_for(message.decode(errors="replace"))
        self._on_raised = on_raised
        self._on_caught = on_caught
        self._error: BaseException | None = None
        # Each frame that it reached, and at which line. It may come back to one from `__exit__`.
        self._frames: dict[FrameType, int] = {}
        self._caught = False
        self.ended_a_thread = False

    def frames(self) -> list[int]:
        """Those whose lines are of interest."""
        return list(map(id, self._frames))

    def is_fault(self, error: BaseException | None) -> bool:
        """By its text, since TorchScript and others raise it again as another type."""
        seen = set()
        while error is not None and id(error) not in seen:
            texts = [type(error).__name__, *(text for text in error.args if isinstance(text, str))]
            if any(self._pattern.search(text) for text in texts):
                return True
            seen.add(id(error))
            error = error.__cause__
        return False

    def on_exception(self, frame: FrameType, error: BaseException) -> None:
        if self._caught or not self.is_fault(error):
            return
        if self._error is None:
            self._on_raised(error)
        self._error = error
        self._frames[frame] = frame.f_lineno or 0

    def on_line(self, frame: FrameType) -> None:
        line = self._frames.get(frame)
        if line is None or frame.f_lineno is None:
            return
        if frame.f_code.co_code[frame.f_lasti] == ENTER_HANDLER:
            return
        if sys.exception() is not self._error or _in_except_block(frame, line):
            self.ended_a_thread = frame.f_code.co_filename == threading.__file__
            self.let_go()

    def on_escape(self, error: BaseException) -> None:
        if not self._caught and self._error is None and self.is_fault(error):
            self._on_raised(error)
            self._error = error
        self.let_go()

    def let_go(self) -> None:
        """Counts as the catch, if none has been seen."""
        error, self._error = self._error, None
        self._frames.clear()
        if error is not None:
            self._caught = True
            self._on_caught(error)

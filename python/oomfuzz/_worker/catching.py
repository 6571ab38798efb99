"""Decides, from trace events, when the fault's exception has been caught.

It is caught on entering an `except` block outside PyTorch, or once a frame that it passed through
goes on without it, as after `contextlib.suppress`. A `with` or a `finally` only sees it go by.
"""

import ast
import contextlib
import dis
import linecache
import sys
import threading
from collections.abc import Callable
from types import FrameType

from oomfuzz._worker.landmarks import MACHINERY

Callback = Callable[[BaseException], None]

_ENTER_HANDLER = dis.opmap["PUSH_EXC_INFO"]
_ONLY_RERAISE = (*MACHINERY, contextlib.__file__)


def _in_except_block(frame: FrameType) -> bool:
    file = frame.f_code.co_filename
    if file.startswith(_ONLY_RERAISE):
        return False
    try:
        tree = ast.parse("".join(linecache.getlines(file, frame.f_globals)))
    except (SyntaxError, ValueError):
        return False
    return any(
        node.body[0].lineno == frame.f_lineno
        for node in ast.walk(tree)
        if isinstance(node, ast.ExceptHandler)
    )


class Watch:
    def __init__(self, message: bytes, on_raised: Callback, on_caught: Callback) -> None:
        self._message = message.decode(errors="replace").partition("\n")[0]
        self._on_raised = on_raised
        self._on_caught = on_caught
        self._error: BaseException | None = None
        self._frames: dict[int, FrameType] = {}  # the last that it reached on each thread
        self._caught = False
        self.ended_a_thread = False

    def is_fault(self, error: BaseException | None) -> bool:
        """By its text, since TorchScript and others raise it again as another type."""
        seen = set()
        while error is not None and id(error) not in seen:
            if any(isinstance(text, str) and self._message in text for text in error.args):
                return True
            seen.add(id(error))
            error = error.__cause__
        return False

    def on_exception(self, frame: FrameType, error: BaseException) -> None:
        if self._caught or not isinstance(error, BaseException) or not self.is_fault(error):
            return
        if self._error is None:
            self._on_raised(error)
        self._error = error
        self._frames[threading.get_ident()] = frame

    def on_line(self, frame: FrameType) -> None:
        if self._frames.get(threading.get_ident()) is not frame:
            return
        if frame.f_code.co_code[frame.f_lasti] == _ENTER_HANDLER:
            return
        if sys.exception() is not self._error or _in_except_block(frame):
            self.ended_a_thread = frame.f_code.co_filename == threading.__file__
            self._catch(self._error)

    def on_escape(self, error: BaseException) -> None:
        if not self._caught and self._error is None and self.is_fault(error):
            self._on_raised(error)
            self._error = error
        self._catch(self._error)

    def _catch(self, error: BaseException | None) -> None:
        self._error = None
        self._frames.clear()
        if error is not None:
            self._caught = True
            self._on_caught(error)

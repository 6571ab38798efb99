"""The plain Python traceback, which every user has."""

import platform

import _stacks
from _stacks import Answer, Frame

FIELDS = ("phase", "source")
VERSION = platform.python_version()
ONLY_AFTER_FAILURE = True


def attach(model: object) -> None:
    pass


def report(error: BaseException) -> Answer | None:
    entry = error.__traceback__
    if entry is None:
        return None
    # A traceback ends at its handler. Had nobody caught the error, it would show these too.
    stack = _stacks.callers(entry.tb_frame.f_back)
    while entry is not None:
        code = entry.tb_frame.f_code
        stack.append(Frame(code.co_filename, entry.tb_lineno, code.co_name))
        entry = entry.tb_next
    return _stacks.read(stack)

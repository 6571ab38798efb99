"""Where an exception has come from, and whether the program meant to raise it."""

import dis
from collections.abc import Iterator
from pathlib import Path
from traceback import walk_tb  # type: ignore[attr-defined]
from types import CodeType

from oomfuzz_agent.handlers.frames import is_machinery, is_users

_RAISE = dis.opmap["RAISE_VARARGS"]
files_of_handlers: set[str] = set()  # that have had the fault


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """The error, and those during whose handling it was raised."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def own_raise(error: BaseException) -> CodeType | None:
    """The function whose `raise` or `assert` it came from, unless that is PyTorch's."""
    entry = error.__traceback__
    while entry is not None and entry.tb_next is not None:
        entry = entry.tb_next
    if entry is None:
        return None
    code = entry.tb_frame.f_code
    raised = code.co_code[entry.tb_lasti] == _RAISE
    return code if raised and not is_machinery(code.co_filename) else None


def behind_exit(error: BaseException) -> BaseException:
    """A launcher such as Hydra prints the program's error and exits. That error has ended it.

    An exit with a message has its own reason.
    """
    is_bare = isinstance(error, SystemExit) and isinstance(error.code, int) and error.code != 0
    steps = [frame.f_code.co_filename for frame, _ in walk_tb(error.__traceback__)]
    is_launchers = is_bare and steps and not is_users(steps[-1])
    return error.__context__ if is_launchers and isinstance(error.__context__, Exception) else error


def last_error(error: BaseException) -> tuple[str, str, bool]:
    """As model::LastError."""
    steps = [(frame.f_code.co_filename, line) for frame, line in walk_tb(error.__traceback__)]
    outside = [step for step in steps if not is_machinery(step[0])]
    telling = [step for step in outside if is_users(step[0]) or step[0] in files_of_handlers]
    file, line = (telling or outside or [("", 0)])[-1]
    code = own_raise(error)
    # PyTorch, NumPy and Python each have a package of assertions for their users.
    folders = Path(steps[-1][0]).parts if steps and not is_users(steps[-1][0]) else ()
    is_verdict = isinstance(error, AssertionError) or not isinstance(error, Exception)
    is_lent = is_verdict and not {"testing", "unittest", "_pytest"}.isdisjoint(folders)
    is_check = is_lent or bool(code and is_users(code.co_filename))
    return type(error).__name__, f"{file}:{line}" if file else "", is_check

"""What `python` does when a program ends, short of tearing the interpreter down."""

import atexit
import contextlib
import os
import sys
import threading
import weakref
from collections.abc import Callable
from typing import ClassVar, NoReturn

has_passed_own_check = False  # as a test that has got through its last assertion
_enders: list[Callable[[BaseException], None]] = []


def describe(error: BaseException) -> tuple[str, str]:
    try:
        return type(error).__name__, str(error)
    except Exception:
        return type(error).__name__, "<str() failed>"


def show(error: BaseException, is_fault: bool) -> int:
    """Print an uncaught exception, and return the exit status that goes with it."""
    flush()
    if isinstance(error, SystemExit) and isinstance(error.code, int | None):
        return (error.code or 0) % 256
    with contextlib.suppress(BaseException):
        if isinstance(error, SystemExit):
            print(error.code, file=sys.stderr)
        # No report shows the fault's own traceback, and it is slow to print.
        elif not is_fault or sys.excepthook is not sys.__excepthook__:
            sys.excepthook(type(error), error, error.__traceback__)
    return 1


def end_with(end: Callable[[BaseException], None]) -> None:
    _enders.append(end)


def uncaught(error: BaseException) -> None:
    """For a shell that would only show it. In a job this does not return."""
    for end in _enders:
        end(error)


def leave(error: BaseException | None) -> NoReturn:
    """For a program that runs with no agent."""
    status = show(error, is_fault=False) if error is not None else 0
    wind_down()
    flush()
    os._exit(status)


def wind_down() -> None:
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()


def flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()


class _AnyOfPyTorch:
    def __eq__(self, function: object) -> bool:
        return str(getattr(function, "__module__", "")).partition(".")[0] == "torch"


class _NotAtExit(weakref.finalize):  # type: ignore[type-arg]
    """Merely looking at each one at exit would copy the page that it is on."""

    __slots__ = ()
    _registry: ClassVar[dict[object, object]] = {}


def drop_teardown() -> None:
    """At exit PyTorch takes its operators out again, which would be half the cost of a trial."""
    atexit.unregister(_AnyOfPyTorch())  # type: ignore[arg-type]
    registry = weakref.finalize._registry  # type: ignore[attr-defined]
    while registry:
        finalizer, work = registry.popitem()
        finalizer.__class__ = _NotAtExit
        _NotAtExit._registry[finalizer] = work

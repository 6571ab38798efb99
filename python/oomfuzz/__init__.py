"""Make PyTorch run out of memory at chosen allocations. docs/python.md is the manual.

Every worker imports this module, and so does every run of pytest, so each name loads on first use.
Under `oomfuzz exec`, pytest finds it already imported, and would warn but for: PYTEST_DONT_REWRITE
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

__all__ = [
    "InputError",
    "NotFired",
    "NothingTested",
    "Report",
    "fail_at",
    "read_report",
    "sweep",
]

if TYPE_CHECKING:
    from oomfuzz.failing import NotFired, fail_at
    from oomfuzz.report import Report
    from oomfuzz.sweeping import InputError, NothingTested, read_report, sweep
else:
    _HOMES = {
        "InputError": "sweeping",
        "NotFired": "failing",
        "NothingTested": "sweeping",
        "Report": "report",
        "fail_at": "failing",
        "read_report": "sweeping",
        "sweep": "sweeping",
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})

"""Lets a handler that backs off between its attempts do so in no time."""

import threading
import time
from collections.abc import Callable


def skip_sleeps(is_due: Callable[[], bool]) -> None:
    """While `is_due`, the main thread's sleeps move the clocks on instead."""
    skipped = 0.0
    real_sleep = time.sleep

    def sleep(seconds: float) -> None:
        nonlocal skipped
        if is_due() and threading.current_thread() is threading.main_thread():
            skipped += seconds
            seconds = 0
        real_sleep(seconds)

    def moved_on(clock: Callable[[], float]) -> Callable[[], float]:
        return lambda: clock() + skipped

    time.sleep = sleep  # type: ignore[assignment]
    for name in ("time", "monotonic", "perf_counter"):
        setattr(time, name, moved_on(getattr(time, name)))

"""What the program prints, as words and numbers."""

import builtins
import io
import re
import sys
from typing import Any

from oomfuzz_agent.probes.leaves import Leaf, leaves_of
from oomfuzz_agent.program.builtins import replace

_MOST_LINES, _MOST_FRACTIONS = 500, 32
_NUMBER = re.compile(r"-?\d+\.\d+(?:e[-+]?\d+)?")


def words_and_numbers(lines: list[str]) -> dict[str, Any]:
    """A fraction may be rounded the other way, so those are compared as numbers."""
    fractions = [[float(each) for each in _NUMBER.findall(line)] or [0.0] for line in lines]
    return {"words": [_NUMBER.sub("#", line) for line in lines], "numbers": fractions}


class Printed:
    """The first lines that the program gives to `print`."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._before_fault: int | None = None
        real = builtins.print

        def print_(*values: object, file: Any = None, flush: bool = False, **options: Any) -> None:
            if file is not None and file is not sys.stdout:
                return real(*values, file=file, flush=flush, **options)
            # Made into text once only, since that may allocate.
            real(*values, file=(text := io.StringIO()), **options)
            if len(self._lines) < _MOST_LINES:
                self._lines += text.getvalue().splitlines()
            return real(text.getvalue(), end="", flush=flush)

        replace(builtins, "print", print_)

    def on_handler(self) -> None:
        if self._before_fault is None:
            self._before_fault = len(self._lines)

    def read(self) -> list[Leaf]:
        parts = words_and_numbers(self._lines[:_MOST_LINES])
        parts["numbers"] = [row[:_MOST_FRACTIONS] for row in parts["numbers"]]
        return leaves_of([("", {**parts, "before": self._before_fault or 0})])

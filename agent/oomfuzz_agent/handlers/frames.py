"""Python's frames: whose they are, who has called them, and what they hold."""

import dis
import inspect
from collections.abc import Iterator
from types import FrameType
from typing import Any

from oomfuzz_agent import native
from oomfuzz_agent.compiled.calls import GENERATED
from oomfuzz_agent.truth.landmarks import LIBRARIES, MACHINERY, OWN

_AT_YIELD = dis.opmap["YIELD_VALUE"], dis.opmap["RESUME"]  # the second from Python 3.13 on


def is_machinery(file: str) -> bool:
    return file.startswith(MACHINERY) or file in GENERATED


def is_users(file: str) -> bool:
    is_library = file.startswith(LIBRARIES) and not file.startswith(tuple(OWN))
    return not is_library and not file.startswith("<") and not is_machinery(file)


def callers(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def variables_of(frame: FrameType) -> list[tuple[str, Any]]:
    if frame.f_code.co_flags & inspect.CO_OPTIMIZED:
        return list(native.load().variables_of(frame))
    return list(frame.f_locals.items())


def instruction_of(frame: FrameType) -> int:
    return frame.f_code.co_code[frame.f_lasti]


def is_suspended(frame: FrameType) -> bool:
    """For one that returns or gets an error: it is a generator or a coroutine, and will go on."""
    return instruction_of(frame) in _AT_YIELD

"""A callback that the CUDA allocator runs on the failing thread, and that logs its own stack."""

import inspect

import _allocator
import _stacks
import torch
from _stacks import Answer

FIELDS = ("phase", "source", "device_index")
VERSION = torch.__version__
ONLY_AFTER_FAILURE = True

_latest: Answer | None = None


def unavailable(device: str) -> str | None:
    return _allocator.needs_native("the OOM observer", device)


def _observe(device: int, size: int, limit: int, free: int) -> None:
    global _latest
    answer = _stacks.read(_stacks.callers(inspect.currentframe())[:-1])
    raw = f"{size} bytes on device {device}: {answer['raw']}"
    _latest = {**answer, "raw": raw, "device_index": device}


def start() -> None:
    attach_observer = torch._C._cuda_attach_out_of_memory_observer  # type: ignore[attr-defined]
    _allocator.when_cuda_starts(lambda: attach_observer(_observe))


def attach(model: object) -> None:
    pass


def report(error: BaseException) -> Answer | None:
    return _latest

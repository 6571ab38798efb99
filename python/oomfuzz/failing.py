"""One real failure in this process, for an ordinary unit test."""

import contextlib
import functools
import importlib.util
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any, Literal

import torch

from oomfuzz._installation import prefix
from oomfuzz.report import Truth


class NotFired(AssertionError):
    """No allocation matched, so the block tested nothing."""


class Failure:
    """The allocation that failed. Its attributes raise NotFired until one has."""

    def __init__(self) -> None:
        self._is_open = True
        self._failure: tuple[dict[str, Any], int] | None = None

    def _read(self) -> tuple[dict[str, Any], int]:
        if self._is_open:
            self._failure = _compiled().failure()
        if self._failure is None:
            raise NotFired("no allocation has failed")
        return self._failure

    @property
    def truth(self) -> Truth:
        return Truth(**self._read()[0])

    @property
    def bytes(self) -> int:
        return self._read()[1]


@functools.cache
def _compiled() -> ModuleType:
    folder = prefix() / "lib/oomfuzz"
    built_for = (folder / "built_for_torch").read_text().split()
    here = ["{}.{}".format(*sys.version_info), str(torch.__version__)]
    if built_for != here:
        raise RuntimeError(
            "oomfuzz was built for Python {} and PyTorch {}, not {} and {}. Rebuild it: pip "
            "install --no-build-isolation PATH/TO/oomfuzz".format(*built_for, *here)
        )
    spec = importlib.util.spec_from_file_location("_failing", folder / "_failing.so")
    assert spec is not None and spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _devices(device: str | None) -> list[str]:
    if device is None and not torch.cuda.is_initialized():
        return ["cpu", "cuda"] if _compiled().has_shim() else ["cpu"]
    if device != "cpu" and device in (None, "cuda") and not _compiled().has_shim():
        raise RuntimeError(
            "fail_at on CUDA needs oomfuzz's preload, which this process was started without. Run "
            "`oomfuzz exec -m pytest ...` (with no GPU too), or pass device='cpu'."
        )
    return [device or "cuda"]


@contextlib.contextmanager
def fail_at(
    *,
    phase: str | None = None,
    module: str | None = None,
    op: str | None = None,
    activity: str | None = None,
    step: int | None = None,
    micro_batch: int | None = None,
    min_bytes: int = 0,
    occurrence: int = 1,
    error: str = "cuda",
    device: Literal["cpu", "cuda"] | None = None,
) -> Iterator[Failure]:
    """Fail the block's first allocation that matches, or its `occurrence`-th.

    Steps and micro-batches count from the start of the block. Raises NotFired if none matched.
    """
    given = dict(  # noqa: C408
        phase=phase, module=module, op=op, activity=activity, step=step, micro_batch=micro_batch
    )
    wanted = {name: value for name, value in given.items() if value is not None}
    devices = _devices(device)
    _compiled().arm(wanted, min_bytes, occurrence, error, devices)
    fault = Failure()
    try:
        yield fault
    finally:
        fault._failure, fault._is_open = _compiled().failure(), False
        _compiled().disarm()
    if fault._failure is None:
        if device is None and devices == ["cpu"]:
            _devices(None)  # raises if the block has turned to CUDA, which could not be failed
        raise NotFired(
            f"no allocation on {' or '.join(devices)} matched {wanted}, so nothing was tested. "
            "Backward knows its modules only if the forward is inside the block too."
        )

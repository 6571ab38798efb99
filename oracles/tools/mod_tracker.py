"""`parents` and `is_bw` of `torch.distributed._tools.ModTracker`."""

from typing import Any

import _modules
import torch
from _stacks import Answer
from torch import nn

FIELDS = ("phase", "module")
VERSION = torch.__version__

_roots = _modules.Roots()
_tracker: Any = None


def unavailable(device: str) -> str | None:
    return _modules.needs_distributed("ModTracker")


def start() -> None:
    from torch.distributed._tools.mod_tracker import ModTracker

    global _tracker
    _tracker = ModTracker().__enter__()


def attach(model: nn.Module) -> None:
    _roots.add(model)


def peek() -> Answer:
    return _modules.read_tracker(_tracker, _roots)


def report(error: BaseException) -> Answer:
    return peek()

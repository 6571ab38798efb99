"""`parents` and `is_bw` of `torch.utils.module_tracker.ModuleTracker`."""

import _modules
import torch
from _stacks import Answer
from torch import nn
from torch.utils.module_tracker import ModuleTracker

FIELDS = ("phase", "module")
VERSION = torch.__version__

_roots = _modules.Roots()
_tracker = ModuleTracker()


def start() -> None:
    _tracker.__enter__()


def attach(model: nn.Module) -> None:
    _roots.add(model)


def peek() -> Answer:
    return _modules.read_tracker(_tracker, _roots)


def report(error: BaseException) -> Answer:
    return peek()

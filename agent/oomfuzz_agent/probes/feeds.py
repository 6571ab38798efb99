"""What goes into a model when it is called from outside any other."""

import contextlib
import os
import sys
import weakref
from collections.abc import Callable
from typing import Any

import torch

from oomfuzz_agent.handlers.errors import last_error
from oomfuzz_agent.handlers.frames import callers, is_users
from oomfuzz_agent.probes.inventory import unseen
from oomfuzz_agent.probes.leaves import tensors_in
from oomfuzz_agent.probes.state import as_floats, precision_of

_COARSE = 1e-5
_names: weakref.WeakKeyDictionary[torch.nn.Module, str] = weakref.WeakKeyDictionary()


def name_of(model: torch.nn.Module) -> str:
    if model not in _names:
        with unseen():
            weights = (each for each in model.parameters() if not torch.nn.parameter.is_lazy(each))
            _names[model] = f"{type(model).__name__} of {sum(each.numel() for each in weights)}"
    return _names[model]


def visit_input(arguments: list[Any], visit: Callable[[int, int, int], None]) -> None:
    """Gives the address of its floats, their count, and that of its rows."""
    with unseen():
        tensors = [each for each in tensors_in(arguments) if each.dim()]
        main = next((each for each in tensors if each.dim() > 1), tensors[0] if tensors else None)
        if main is not None and (floats := as_floats(main)) is not None:
            visit(floats.data_ptr(), floats.numel(), len(floats))


def is_coarse(arguments: list[Any], outcome: object) -> bool:
    with unseen():
        tensors = [*tensors_in([arguments, outcome]), *list(arguments[0].parameters())[:1]]
        return any(precision_of(each) > _COARSE for each in tensors)


def in_words(error: BaseException) -> str:
    frames = (each for each in callers(sys._getframe()) if is_users(each.f_code.co_filename))
    caller = next((f"{each.f_code.co_filename}:{each.f_lineno}" for each in frames), "")
    name, line, _ = last_error(error)
    place = f" at {os.path.basename(line or caller)}" if line or caller else ""
    return f"{name}{place}: {str(error).partition(chr(10))[0][:200]}"


def scramble(model: torch.nn.Module) -> None:
    """So that all that is computed from it changes, in a hook or by another method too."""
    with unseen():
        for weight in model.parameters():
            if not torch.nn.parameter.is_lazy(weight) and weight.is_floating_point():
                with contextlib.suppress(RuntimeError):
                    weight.data.copy_(weight.data.flip(list(range(weight.dim()))) * 0.75)


def nudge(outcome: object) -> None:
    """Scrambles it in place. It stays between 0 and 1, which suits a loss or a probability."""
    with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch(), torch.no_grad():
        for tensor in tensors_in(outcome):
            if tensor.is_floating_point():
                with contextlib.suppress(RuntimeError):  # such as a broadcast view
                    tensor.data.mul_(37).add_(1).sin_().abs_().nan_to_num_()

"""What is switched on around the program: a list of facts."""

import sys
from collections.abc import Iterator
from typing import Any

import torch
from torch import nn
from torch.nn.modules import module as modules
from torch.overrides import TorchFunctionMode, _get_current_function_mode_stack
from torch.utils._python_dispatch import TorchDispatchMode, _get_current_dispatch_mode_stack

from oomfuzz_agent.handlers.frames import callers, variables_of
from oomfuzz_agent.truth.landmarks import MODULE_HOOKS


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _modes(stack: list[Any], kind: type, method: str) -> list[Any]:
    """A mode is off the stack while it handles an operator, such as the one that ends a step."""
    for frame in callers(sys._getframe()):
        mode = dict(variables_of(frame)).get("self") if frame.f_code.co_name == method else None
        if isinstance(mode, kind) and all(mode is not each for each in stack):
            stack.append(mode)
    return stack


def _of_thread() -> Iterator[str]:
    if torch.is_inference_mode_enabled():
        yield "grad mode: inference mode is on"
    elif not torch.is_grad_enabled():
        yield "grad mode: gradients are off"
    for device in ("cpu", "cuda"):
        if torch.is_autocast_enabled(device):
            yield f"autocast: it is on for {device}"
    if torch._C._autograd._top_saved_tensors_default_hooks(True) is not None:
        yield "saved-tensor hooks: a pair is set"
    if torch.is_anomaly_enabled():
        yield "anomaly mode: it is on"
    if torch.get_default_dtype() is not torch.float32:
        yield f"default type: it is {str(torch.get_default_dtype()).removeprefix('torch.')}"
    if torch.are_deterministic_algorithms_enabled():
        yield "deterministic algorithms: they are on"
    if not torch.backends.cudnn.enabled:
        yield "cuDNN: it is off"
    for kind, stack in (
        (
            "dispatch modes",
            _modes(_get_current_dispatch_mode_stack(), TorchDispatchMode, "__torch_dispatch__"),
        ),
        (
            "function modes",
            _modes(_get_current_function_mode_stack(), TorchFunctionMode, "__torch_function__"),
        ),
    ):
        if stack:
            yield f"{kind}: the stack holds {', '.join(type(mode).__name__ for mode in stack)}"
    for table, noun in MODULE_HOOKS.items():
        if hooks := getattr(modules, f"_global{table}"):
            yield f"hooks: every module has {_counted(len(hooks), f'global {noun}')}"


def _depends_on_mode(module: nn.Module) -> bool:
    if isinstance(module, nn.modules.dropout._DropoutNd):
        return module.p > 0
    return isinstance(module, nn.modules.batchnorm._BatchNorm)


def _of_model(model: nn.Module) -> Iterator[str]:
    label = type(model).__name__
    training = {"": True}
    for name, module in model.named_modules():
        title = f"`{name}` of {label}" if name else label
        if training[name.rpartition(".")[0]] and not module.training:
            yield f"eval mode: {title} is in eval()"
        training[name] = module.training
        for table, noun in MODULE_HOOKS.items():
            if hooks := getattr(module, table, None):
                yield f"hooks: {title} has {_counted(len(hooks), noun)}"
    if any(each.training and _depends_on_mode(each) for each in model.modules()):
        yield f"train mode: {label} drops out or takes statistics over its batch"
    with torch._C.DisableTorchFunction():
        weights = list(model.parameters())
        if devices := sorted({each.device.type for each in weights}):
            yield f"device: {label} is on {' and '.join(devices)}"
        if types := sorted({str(each.dtype).removeprefix("torch.") for each in weights}):
            yield f"type: {label} is in {' and '.join(types)}"
        if frozen := sum(not each.requires_grad for each in weights):
            yield f"requires_grad: {label} has {_counted(frozen, 'frozen parameter')}"
        for name, parameter in model.named_parameters():
            tables = parameter._backward_hooks, parameter._post_accumulate_grad_hooks
            if count := sum(len(table or ()) for table in tables):
                yield f"hooks: `{name}` of {label} has {_counted(count, 'gradient hook')}"


def facts(models: dict[str, nn.Module]) -> list[str]:
    """Each is "topic: statement"."""
    return sorted(
        {*_of_thread(), *(fact for model in models.values() for fact in _of_model(model))}
    )

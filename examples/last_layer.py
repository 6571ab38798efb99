"""A tool that remembers the last leaf module to start. Try: oomfuzz --tool THIS_FILE train.py"""

from functools import partial

from torch import Tensor, nn

last: dict[str, str] = {}


def remember(phase: str, name: str, *_: object) -> None:
    last.update(phase=phase, module=name, raw=f"{phase} of {name}")


def watch_backward(name: str, module: nn.Module, inputs: object, output: object) -> None:
    if isinstance(output, Tensor) and output.requires_grad:
        output.register_hook(partial(remember, "backward", name))


def attach(model: nn.Module) -> None:
    for name, module in model.named_modules():
        if not list(module.children()):
            module.register_forward_pre_hook(partial(remember, "forward", name))
            module.register_forward_hook(partial(watch_backward, name))


def report(error: BaseException) -> dict[str, str]:
    return last

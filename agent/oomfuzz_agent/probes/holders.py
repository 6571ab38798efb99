"""Who keeps a failed attempt's memory alive. The first three find out by letting go of it."""

import gc
import os
import sys
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any

import torch
from torch import nn
from torch.utils._pytree import tree_leaves

from oomfuzz_agent.handlers.errors import causes
from oomfuzz_agent.handlers.frames import callers, is_machinery, variables_of
from oomfuzz_agent.probes.inventory import instances, unseen
from oomfuzz_agent.probes.state import address_of
from oomfuzz_agent.truth.landmarks import MODULE_HOOKS


def release_engine(device_index: int | None) -> None:
    """Tasks of a failed backward stay in the engine's queues until the next one."""
    with unseen(), torch.enable_grad():
        for device in ("cpu",) if device_index is None else ("cpu", device_index):
            leaf = torch.empty(0, device=device, requires_grad=True)
            torch.autograd.grad(leaf.view(0), leaf, leaf.detach())


def release_garbage() -> None:
    gc.collect()


def release_tracebacks(is_fault: Callable[[BaseException], bool]) -> None:
    # Another thread may be walking the traceback of an error that it handles, without references.
    handled = (it for key, it in sys._current_exceptions().items() if key != threading.get_ident())
    in_use = {id(error) for each in handled for error in tree_leaves(each)}
    for error in instances(BaseException):
        if id(error) not in in_use and any(map(is_fault, causes(error))):
            # The first entry is the handler's own frame, and may be held elsewhere too.
            if error.__traceback__ is not None:
                error.__traceback__.tb_next = None
            error.__traceback__ = None
    gc.collect()


def starts(models: dict[str, nn.Module]) -> list[tuple[str, Any]]:
    """Whatever may lead to a tensor, with its name. Hooks come first."""
    found = [
        (f"a {noun} of `{name or label}`", hook)
        for label, model in models.items()
        for name, module in model.named_modules()
        for table, noun in MODULE_HOOKS.items()
        for hook in vars(module).get(table, {}).values()
    ]
    for frame in callers(sys._getframe().f_back):
        if not is_machinery(frame.f_code.co_filename):
            own = (each for each in variables_of(frame) if not each[0].startswith("__"))
            found += ((f"the variable `{name}`", value) for name, value in own)
    return found


def _waits_for_ever(frame: FrameType) -> bool:
    """A `queue.Queue` or an event waits on a condition, which lists those not yet woken."""
    if frame.f_code is not threading.Condition.wait.__code__:
        return False
    own = dict(variables_of(frame))
    return own["timeout"] is None and own.get("waiter") in own["self"]._waiters


def daemon_threads() -> list[tuple[str, list[Any]]]:
    """Each by the function that it runs, and with its variables if it waits for ever."""
    found = []
    tops = sys._current_frames()
    for thread in threading.enumerate():
        frames = list(callers(tops.pop(thread.ident or 0, None) if thread.daemon else None))
        codes = [it.f_code for it in frames if it.f_code.co_filename != threading.__file__]
        if not codes:
            continue
        place = f"{os.path.basename(codes[-1].co_filename)}:{codes[-1].co_firstlineno}"
        held = frames if _waits_for_ever(frames[0]) else []
        values = [value for frame in held for _, value in variables_of(frame)]
        found.append((f"a waiting thread, which runs the function at {place}", values))
    return found


def in_script() -> list[tuple[str, Any]]:
    return list(vars(sys.modules["__main__"]).items())


def by_address(tensors: list[tuple[torch.Tensor, str]]) -> dict[int, str]:
    """The first name for each block of memory."""
    with unseen():
        return {address_of(tensor): name for tensor, name in reversed(tensors)}

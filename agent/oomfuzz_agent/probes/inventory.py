"""Finds the models, optimizers, schedulers and scalers that the program has not discarded."""

import contextlib
import gc
import os
import sys
import weakref
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

import torch
from torch import nn
from torch.amp.grad_scaler import GradScaler
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from oomfuzz_agent.handlers.frames import callers, variables_of
from oomfuzz_agent.truth.landmarks import OPTIMIZER_STEP
from oomfuzz_agent.truth.models import Finder

T = TypeVar("T")


class Objects(NamedTuple):
    """By names that are the same in another run, and after a rebuild."""

    models: dict[str, nn.Module]
    optimizers: dict[str, Optimizer]
    schedulers: dict[str, LRScheduler]
    scalers: dict[str, GradScaler]


def _outside_capture() -> contextlib.AbstractContextManager[object]:
    """Work on a stream that is being captured would ruin the graph, or become part of it."""
    if not (torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing()):
        return contextlib.nullcontext()
    if "OOMFUZZ_VGPU_VALUES" not in os.environ:  # a real card forbids waiting for any stream
        raise RuntimeError("the device cannot be read while a CUDA graph is being captured")
    return torch.cuda.stream(torch.cuda.default_stream())


@contextlib.contextmanager
def unseen() -> Iterator[None]:
    """For the probes' own tensor work, which the program's modes must neither see nor change."""
    with (
        _outside_capture(),
        torch._C.DisableTorchFunction(),
        torch._C._DisableTorchDispatch(),
        torch.inference_mode(False),
        torch.no_grad(),
    ):
        yield


def instances(*kinds: type) -> list[Any]:
    """Of those made since the imports, which the worker froze."""
    everything = gc.get_objects()
    wanted = {kind for kind in set(map(type, everything)) if issubclass(kind, kinds)}
    return [each for each in everything if type(each) in wanted]


def parameters_of(optimizer: Optimizer) -> list[torch.Tensor]:
    return [parameter for group in optimizer.param_groups for parameter in group["params"]]


def stepping_optimizer() -> Optimizer | None:
    steps = (it for it in callers(sys._getframe()) if it.f_code is OPTIMIZER_STEP)
    return next((dict(variables_of(frame)).get("self") for frame in steps), None)


def _numbered(models: Iterable[nn.Module]) -> dict[str, nn.Module]:
    counts: Counter[str] = Counter()
    named = {}
    for model in models:
        kind = type(model).__name__
        counts[kind] += 1
        named[kind if counts[kind] == 1 else f"{kind}#{counts[kind]}"] = model
    return named


def _unambiguous(named: Iterable[tuple[str, T]]) -> dict[str, T]:
    """Namesakes have no order that another run would share."""
    pairs = list(named)
    counts = Counter(name for name, _ in pairs)
    return dict(sorted((pair for pair in pairs if counts[pair[0]] == 1), key=lambda pair: pair[0]))


class Inventory:
    def __init__(self, finder: Finder) -> None:
        self._finder = finder
        self._before_fault: set[str] | None = None
        self._stepped: weakref.WeakValueDictionary[int, Optimizer] = weakref.WeakValueDictionary()
        self._interrupted: weakref.ref[Optimizer] | None = None
        self._ran: set[str] = set()

    def on_fault(self) -> None:
        self._before_fault = set(self._finder.roots())
        optimizer = stepping_optimizer()
        self._interrupted = weakref.ref(optimizer) if optimizer else None

    def on_forward(self, root: str) -> None:
        self._ran.add(root)

    def on_step(self) -> None:
        if (optimizer := stepping_optimizer()) is not None:
            self._stepped[id(optimizer)] = optimizer

    def dropped_interrupted_optimizer(self, objects: Objects) -> bool:
        if self._interrupted is None:
            return False
        return all(each is not self._interrupted() for each in objects.optimizers.values())

    def has_rebuilt(self) -> bool:
        return (
            self._before_fault is not None
            and bool(self._before_fault - self._ran)
            and bool(self._ran - self._before_fault)
        )

    def roots(self) -> dict[str, nn.Module]:
        """One from before the fault is discarded if it is idle, and another of its class is new."""
        roots = self._finder.roots()
        old = set(roots) if self._before_fault is None else self._before_fault
        rebuilt = {type(root) for label, root in roots.items() if label not in old}
        trained = {id(p) for each in self._stepped.values() for p in parameters_of(each)}
        return _numbered(
            root
            for label, root in roots.items()
            if label not in old
            or label in self._ran
            or type(root) not in rebuilt
            or any(id(parameter) in trained for parameter in root.parameters())
        )

    def take(self) -> Objects:
        """Garbage must have been collected."""
        found = instances(nn.Module, Optimizer, LRScheduler, GradScaler)
        models = self.roots()
        optimizers = self._optimizers(found, models)
        owners = {id(optimizer): name for name, optimizer in optimizers.items()}
        schedulers = _unambiguous(
            (f"{type(each).__name__} of {owner}", each)
            for each in found
            if isinstance(each, LRScheduler) and (owner := owners.get(id(_inner(each))))
        )
        scalers = _unambiguous(("GradScaler", e) for e in found if isinstance(e, GradScaler))
        return Objects(models | self._idle_models(found), optimizers, schedulers, scalers)

    def _idle_models(self, found: list[Any]) -> dict[str, nn.Module]:
        """Such as a moving average. After a rebuild they could be leftovers."""
        roots = self._finder.roots()
        if self._before_fault is not None and self._before_fault != set(roots):
            return {}
        modules = [m for m in found if isinstance(m, nn.Module) and "_modules" in vars(m)]
        inner = {id(child) for module in modules for child in module._modules.values()}
        used = {id(parameter) for root in roots.values() for parameter in root.parameters()}
        return _unambiguous(
            (f"the idle {type(module).__name__}", module)
            for module in modules
            if id(module) not in inner and any(id(p) not in used for p in module.parameters())
        )

    def _optimizers(self, found: list[Any], models: dict[str, nn.Module]) -> dict[str, Optimizer]:
        names = {
            id(parameter): f"{label}.{name}"
            for label, model in models.items()
            for name, parameter in model.named_parameters()
        }
        trained = {id(p) for each in self._stepped.values() for p in parameters_of(each)}
        kept = {}  # wrappers share the state of the real one
        for each in found:
            if (
                not isinstance(each, Optimizer)
                or not {"param_groups", "state"} <= vars(each).keys()
            ):
                continue
            own = [id(parameter) for parameter in parameters_of(each)]
            first = next((names[key] for key in own if key in names), None)
            if id(each) in self._stepped:
                kept[id(each.state)] = f"{type(each).__name__} from {first}", each
            elif first and trained.isdisjoint(own):
                kept.setdefault(id(each.state), (f"{type(each).__name__} from {first}", each))
        return _unambiguous(kept.values())


def _inner(scheduler: LRScheduler) -> object:
    optimizer = vars(scheduler).get("optimizer")
    return getattr(optimizer, "optimizer", optimizer)


def count_optimizers() -> int:
    """A wrapper, or a new one for the same parameters, counts as the same."""
    made = [each for each in instances(torch.optim.Optimizer) if hasattr(each, "param_groups")]
    return len({tuple(map(id, parameters_of(each))) for each in made})

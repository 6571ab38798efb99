"""Turns a tool's own names for modules into those of `named_modules()`."""

import weakref
from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile
from typing import Any

import torch
from _stacks import Answer
from torch import nn


def needs_distributed(tool: str) -> str | None:
    if not torch.distributed.is_available():
        return f"{tool} is part of torch.distributed (install a PyTorch that was built with it)"
    return None


class Roots:
    """The attached models, none of which it keeps alive."""

    def __init__(self) -> None:
        self._roots: list[weakref.ref[nn.Module]] = []

    def add(self, model: nn.Module) -> None:
        self._roots.append(weakref.ref(model))

    def named_modules(self) -> Iterator[tuple[str, nn.Module]]:
        for reference in self._roots:
            if (root := reference()) is not None:
                yield from root.named_modules()

    def innermost(self, is_running: Callable[[nn.Module], bool]) -> str | None:
        return _innermost(name for name, module in self.named_modules() if is_running(module))


def _innermost(names: Iterable[str]) -> str | None:
    """Of several side by side, the tool has claimed no more than what contains them all."""
    paths = {tuple(name.split(".")) if name else () for name in names}
    ancestors = {path[:length] for path in paths for length in range(len(path))}
    levels = zip(*(paths - ancestors), strict=False)
    shared = takewhile(lambda level: len(set(level)) == 1, levels)
    return ".".join(level[0] for level in shared) if paths else None


def read_tracker(tracker: Any, roots: Roots) -> Answer:
    """ModuleTracker and ModTracker have the same `parents` and `is_bw`."""
    parents, backward = set(tracker.parents), tracker.is_bw
    answer: Answer = {"raw": f"parents={sorted(parents)}, is_bw={backward}"}
    # With no module running, "not in backward" names no phase.
    if backward or parents != {"Global"}:
        answer["phase"] = "backward" if backward else "forward"
        answer["module"] = roots.innermost(lambda m: tracker._known_modules.get(m) in parents)
    return answer

"""For the tools that rest on the CUDA allocator's history or its observers."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import _stacks
import torch
from _stacks import Answer, Frame

_EVALUATE = "torch::autograd::Engine::evaluate_function("
_APPLY = re.compile(r"torch::autograd::(\S+)::apply\(")


def needs_cuda(tool: str, device: str) -> str | None:
    if device == "cpu":
        return f"{tool} needs a CUDA device (use --device vgpu or --device cuda)"
    return None


def needs_native(tool: str, device: str) -> str | None:
    if device != "cpu" and (backend := torch.cuda.get_allocator_backend()) != "native":
        return f"{tool} needs the native CUDA allocator, not {backend} (use --allocator native)"
    return needs_cuda(tool, device)


def when_cuda_starts(call: Callable[[], object]) -> None:
    """Starting CUDA any sooner would void the settings that the program makes first."""
    torch.cuda._lazy_call(call)


def _in_engine(functions: list[str]) -> Answer:
    """What the C++ frames add, if the history has them."""
    depths = [depth for depth, name in enumerate(functions) if name.startswith(_EVALUATE)]
    if not depths:
        return {}
    applied = (match[1] for name in functions[depths[-1] :] if (match := _APPLY.match(name)))
    # Only a generated node's class has the name that autograd gives it.
    namespace, _, node = next(applied, "").partition("::")
    return (
        {"phase": "backward", "node": node} if namespace == "generated" else {"phase": "backward"}
    )


def read_snapshot(snapshot: Mapping[str, Any]) -> Answer | None:
    """The latest `oom` entry of a memory snapshot."""
    failures = [
        (index, entry)
        for index, trace in enumerate(snapshot["device_traces"])
        for entry in trace
        if entry["action"] == "oom"
    ]
    if not failures:
        return None
    index, entry = max(failures, key=lambda failure: failure[1]["time_us"])
    stack = [Frame(f["filename"], f["line"], f["name"]) for f in reversed(entry.get("frames", []))]
    answer = _stacks.read([frame for frame in stack if frame.file.endswith((".py", ">"))])
    if engine := _in_engine([frame.function for frame in stack]):
        answer = {"raw": f"{engine.get('node', 'evaluate_function')}, {answer['raw']}", **engine}
    raw = f"oom of {entry['size']} bytes on device {index}: {answer['raw']}"
    return {**answer, "raw": raw, "device_index": index}

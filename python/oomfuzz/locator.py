"""Says where in training an out-of-memory error arose. It is for production jobs: this file needs
only PyTorch.

    from oomfuzz import locator
    locator.watch(model)

An uncaught OOM then ends with a line such as "Located: backward, module layer1.0.conv1, step 12,
micro-batch 3". In a handler, call `locate(error)` or `annotate(error)`.

The traceback tells of the forward and the optimizer. It stops short of the autograd engine, so each
node gets a pre-hook that notes it, and its sequence number leads back to the module that made it.
"""

import itertools
import sys
import threading
import weakref
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from types import FrameType
from typing import Any

import torch
from torch import nn
from torch.nn.modules import module as modules
from torch.optim.optimizer import register_optimizer_step_post_hook

__all__ = ["Location", "annotate", "locate", "start", "watch"]

Node = Any
_KEY = "oomfuzz.locator"
_next_sequence_nr = torch._C._autograd._get_sequence_nr
_current_node = torch._C._current_autograd_node


@dataclass(frozen=True)
class Location:
    """`phase` and `module` are None where they are not known, or there is none."""

    phase: str | None
    module: str | None  # as in named_modules()
    step: int  # optimizer steps completed
    micro_batch: int  # backward() calls completed since the last of them

    def __str__(self) -> str:
        module = f"module {self.module}" if self.module else "the root module"
        parts = [self.phase, None if self.module is None else module]
        return ", ".join(
            [*filter(None, parts), f"step {self.step}, micro-batch {self.micro_batch}"]
        )


class _Timeline:
    """Which module, by its id, was running on one thread from each sequence number on."""

    _made = itertools.count()

    def __init__(self) -> None:
        self.age = next(self._made)
        self.numbers: list[int] = []
        self.modules: list[int | None] = []

    def add(self, module: int | None) -> None:
        self.numbers.append(_next_sequence_nr())
        self.modules.append(module)

    def covers(self, node: Node) -> bool:
        return not hasattr(node, "variable") and node._sequence_nr() >= self.numbers[0]

    def claim(self, results: object) -> None:
        for node in _nodes_of(results):
            if self.covers(node):
                node.metadata.setdefault(_KEY, self)


class _Thread(threading.local):
    def __init__(self) -> None:
        self.running: list[int] = []
        self.timeline = _Timeline()


_thread = _Thread()
_roots: list[weakref.ref[nn.Module]] = []
_watched: set[int] = set()
_awaiting_backward: set[int | None] = set()  # threads that may be computing a loss
_backwards: dict[int, "_Backward"] = {}  # by the engine's number for each
_step = _micro_batch = 0
_started = _spans_devices = _stepped_in_backward = False


def _nodes_of(value: object) -> Iterator[Node]:
    if isinstance(value, torch.Tensor):
        if value.grad_fn is not None:
            yield value.grad_fn
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _nodes_of(item)


def _graph(starts: Iterable[Node], within: Callable[[Node], bool] | None = None) -> list[Node]:
    nodes = list(dict.fromkeys(starts))
    seen = {None, *nodes}
    for node in nodes:
        for child, _ in node.next_functions:
            if child not in seen:
                seen.add(child)
                if within is None or within(child):
                    nodes.append(child)
    return nodes


def _named_modules() -> list[tuple[str, nn.Module]]:
    roots = [root for reference in reversed(_roots) if (root := reference()) is not None]
    return [pair for root in roots for pair in root.named_modules()]


def _enter_module(module: nn.Module, inputs: object) -> None:
    if id(module) in _watched:
        thread = _thread
        thread.running.append(id(module))
        thread.timeline.add(id(module))


def _leave_module(module: nn.Module, inputs: object, results: object) -> None:
    running = _thread.running
    if not running or running[-1] != id(module):
        return
    running.pop()
    _thread.timeline.add(running[-1] if running else None)
    if not running:
        _thread.timeline.claim(results)
        _thread.timeline = _Timeline()
        if torch.is_grad_enabled() and _current_node() is None:
            _awaiting_backward.add(threading.get_ident())


def _count_step() -> None:
    global _step, _micro_batch
    _step, _micro_batch = _step + 1, 0


def _after_step(*ignored: object) -> None:
    global _stepped_in_backward
    _awaiting_backward.discard(threading.get_ident())
    if _current_node() is not None:
        _stepped_in_backward = True
    elif sum(_is(f, "optim/optimizer.py", "wrapper") for f in _callers(sys._getframe())) == 1:
        _count_step()


class _Backward:
    """One call of the engine."""

    def __init__(self, outputs: object, creates_graph: bool) -> None:
        outer = _backwards.get(torch._C._current_graph_task_id())
        self.enclosing: int | None = outer.module_of(_current_node()) if outer else None
        self.task: int | None = None
        self.latest: dict[int, Node] = {}  # on each thread
        self.finished: set[Node] = set()
        self.timelines: dict[int, _Timeline] = {}
        self.nodes = _graph(_nodes_of(outputs))
        self._makers: dict[Node, int | None] | None = None
        note = self._note_making_graph if creates_graph else self.note
        self.hooks = [node.register_prehook(note) for node in self.nodes]
        if _spans_devices:
            self.hooks += [node.register_hook(self._note_end) for node in self.nodes]

    def note(self, gradients: object = None) -> None:
        if self.task is None:
            self.task = torch._C._current_graph_task_id()
            _backwards[self.task] = self
        self.latest[threading.get_ident()] = _current_node()

    def _note_making_graph(self, gradients: object) -> None:
        self.note()
        timeline = self.timelines.setdefault(threading.get_ident(), _Timeline())
        timeline.add(self.module_of(_current_node()))
        timeline.claim(gradients)

    def _note_end(self, *gradients: object) -> None:
        self.finished.add(_current_node())

    def module_of(self, node: Node) -> int | None:
        if hasattr(node, "variable"):
            for _, module in _named_modules():
                if any(node.variable is each for each in module.parameters(recurse=False)):
                    return id(module)
        if self._makers is None:
            self._makers = {}
            claimed = [(each.metadata[_KEY], each) for each in self.nodes if _KEY in each.metadata]
            for timeline, start in sorted(claimed, key=lambda pair: pair[0].age):
                for made in _graph([start], timeline.covers):
                    place = bisect_right(timeline.numbers, made._sequence_nr()) - 1
                    self._makers.setdefault(made, timeline.modules[place])
        return self._makers.get(node, self.enclosing)

    def failing_module(self) -> int | None:
        nodes = [node for node in self.latest.values() if node not in self.finished]
        if not _spans_devices or not nodes:
            nodes = list(self.latest.values())
        made_by = {self.module_of(node) for node in nodes}
        return made_by.pop() if len(made_by) == 1 else None

    def close(self) -> None:
        for hook in self.hooks:
            hook.remove()
        _backwards.pop(-1 if self.task is None else self.task, None)
        vars(self).update(nodes=[], hooks=[], latest={}, finished=set(), _makers=None)


def _watching_backward(run: Callable[..., Any]) -> Callable[..., Any]:
    def run_backward(
        outputs: Any, gradients: Any, keep: bool, create: bool, *rest: Any, **named: Any
    ) -> Any:
        global _micro_batch, _stepped_in_backward
        backward = _Backward(outputs, create)
        if not create:
            _awaiting_backward.discard(threading.get_ident())
        try:
            results = run(outputs, gradients, keep, create, *rest, **named)
        except Exception as error:
            vars(error).setdefault(_KEY, backward.failing_module())
            raise
        finally:
            backward.close()
        for timeline in list(backward.timelines.values())[-1:]:
            timeline.claim(results)
        if _current_node() is None:
            _micro_batch += bool(named.get("accumulate_grad"))
            if _stepped_in_backward:
                _stepped_in_backward = False
                _count_step()
        return results

    return run_backward


def _noting_tensor_hooks(register: Callable[..., Any]) -> Callable[..., Any]:
    """A tensor's hooks run before its node's own."""

    def register_hook(tensor: torch.Tensor, hook: Callable[..., Any]) -> Any:
        def noted_hook(gradient: torch.Tensor) -> Any:
            if backward := _backwards.get(torch._C._current_graph_task_id()):
                backward.note()
            return hook(gradient)

        return register(tensor, torch.utils.hooks.unserializable_hook(noted_hook))

    return register_hook


def _callers(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def _is(frame: FrameType, file: str, *functions: str) -> bool:
    return frame.f_code.co_name in functions and frame.f_code.co_filename.endswith(f"torch/{file}")


def _self(frame: FrameType) -> Any:
    code = frame.f_code
    return frame.f_locals.get(code.co_varnames[0]) if code.co_argcount else None


def _running_module(frames: list[FrameType]) -> int | None:
    calls = (f for f in reversed(frames) if f.f_code.co_name in ("forward", "_call_impl"))
    return next((key for key in (id(_self(frame)) for frame in calls) if key in _watched), None)


def _module_in_backward(error: BaseException, frames: list[FrameType]) -> int | None:
    """`frames` are those inside the innermost call of the engine."""
    if (recomputed := _running_module(frames)) is not None:
        return recomputed
    for depth, frame in enumerate(frames[:-1]):
        if _is(frame, "utils/checkpoint.py", "recompute_fn"):
            # The node may lie deep inside the checkpoint; a method's module is its caller.
            owner = id(_self(frames[depth + 1]))
            return owner if owner in _watched else None
    found: int | None = vars(error).get(_KEY)
    return found


def _place(error: BaseException, frames: list[FrameType]) -> tuple[str | None, int | None]:
    for depth in reversed(range(len(frames))):
        if _is(frames[depth], "autograd/__init__.py", "backward", "grad"):
            return "backward", _module_in_backward(error, frames[depth:])
    if (module := _running_module(frames)) is not None:
        return "forward", module
    if any(_is(frame, "optim/optimizer.py", "zero_grad") for frame in frames):
        return "zero_grad", None
    # The error may have been handed over by the thread on which it arose.
    threads = (f for f in _callers(frames[-1]) if f.f_code.co_name == "_bootstrap_inner")
    thread = next(map(_self, threads), threading.main_thread())
    in_loader = any("torch/utils/data/" in frame.f_code.co_filename for frame in frames)
    awaiting = thread.ident in _awaiting_backward and not in_loader
    for depth, frame in enumerate(frames):
        if _is(frame, "optim/optimizer.py", "wrapper"):
            own = all(
                "/torch/" in f.f_code.co_filename or f.f_code.co_name == "step"
                for f in frames[depth:]
            )
            return "optimizer_step" if own else "forward" if awaiting else None, None
    return "forward" if awaiting else None, None


def locate(error: BaseException) -> Location:
    """Call it before training goes on, or the counts will have moved."""
    entry = error.__traceback__
    frames = list(_callers(entry.tb_frame.f_back))[::-1] if entry else []
    while entry is not None:
        frames.append(entry.tb_frame)
        entry = entry.tb_next
    phase, key = _place(error, frames) if frames else (None, None)
    name = next((name for name, module in _named_modules() if id(module) == key), None)
    return Location(phase, name, _step, _micro_batch)


def annotate(error: BaseException) -> None:
    """Adds the location to the error's traceback, once."""
    if not any(note.startswith("Located: ") for note in getattr(error, "__notes__", ())):
        error.add_note(f"Located: {locate(error)}")


def _annotate_if_oom(error: BaseException | None) -> None:
    words = ("out of memory", "can't allocate memory", "ALLOC_FAILED")
    if isinstance(error, RuntimeError) and any(each in str(error) for each in words):
        annotate(error)


def start() -> None:
    """Begins to count steps and micro-batches. `watch` does so too."""
    global _started
    if _started:
        return
    _started = True
    modules.register_module_forward_pre_hook(_enter_module)
    modules.register_module_forward_hook(_leave_module, always_call=True)
    register_optimizer_step_post_hook(_after_step)
    autograd: Any = torch.autograd
    autograd._engine_run_backward = _watching_backward(autograd._engine_run_backward)
    torch.Tensor.register_hook = _noting_tensor_hooks(torch.Tensor.register_hook)  # type: ignore[method-assign]
    show, show_for_thread = sys.excepthook, threading.excepthook

    def excepthook(kind: type[BaseException], error: BaseException, frames: Any) -> None:
        _annotate_if_oom(error)
        show(kind, error, frames)

    def thread_excepthook(arguments: threading.ExceptHookArgs) -> None:
        _annotate_if_oom(arguments.exc_value)
        show_for_thread(arguments)

    sys.excepthook, threading.excepthook = excepthook, thread_excepthook


def watch(model: nn.Module) -> None:
    """Names this model's modules from now on. It is not kept alive."""
    global _spans_devices
    start()
    _roots.append(weakref.ref(model))
    for module in model.modules():
        if id(module) not in _watched:
            _watched.add(id(module))
            weakref.finalize(module, _watched.discard, id(module))
    _spans_devices |= len({parameter.device for parameter in model.parameters()}) > 1

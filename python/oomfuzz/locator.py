"""Says where in training an out-of-memory error arose, and who holds the memory. It is for
production jobs: this file needs only PyTorch.

    from oomfuzz import locator
    locator.watch(model)

An uncaught OOM then ends with a line such as "Located: backward, module layer1.0.conv1, step 12,
micro-batch 3", and the largest holders. In a handler, call `locate(error)`, `holders(error)` or
`annotate(error)`.

The traceback tells of the forward and the optimizer. It stops short of the autograd engine, so each
node gets a pre-hook that notes it, and its sequence number leads back to the module that made it.

Under torch.compile the hooks trace to nothing. The traceback then has a line of Inductor's code,
which names a buffer, and each compiled graph carries a table of the modules behind its buffers.

The holders are looked for only after the error, among the objects that Python's collector knows.
That reads sizes and addresses, and no tensor's contents.
"""

import contextlib
import gc
import itertools
import re
import sys
import threading
import warnings
import weakref
from bisect import bisect_right
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from types import CodeType, FrameType
from typing import Any

import torch
from torch import nn
from torch.nn.modules import module as modules
from torch.optim.optimizer import register_optimizer_step_post_hook

__all__ = ["Holder", "Location", "Memory", "annotate", "holders", "locate", "start", "watch"]

Node = Any
# The modules that an operator was traced in, outermost first: Dynamo's path and the class.
Stack = tuple[tuple[str, str], ...]
_KEY = "oomfuzz.locator"
_COMPILER = "_dynamo/convert_frame.py", "__call__", "_compile"
_next_sequence_nr = torch._C._autograd._get_sequence_nr
_current_node = torch._C._current_autograd_node
_being_traced = torch.compiler.is_dynamo_compiling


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


@dataclass(frozen=True)
class Holder:
    kind: str  # one of `_KINDS`
    module: str | None
    bytes: int
    growth: int = 0  # in bytes a step, where that is known

    def __str__(self) -> str:
        place = {None: "", "": " in the root module"}.get(self.module, f" in {self.module}")
        growing = f", growing by {_in_words(self.growth)} a step" if self.growth else ""
        return f"{_KINDS[self.kind]}{place} ({_in_words(self.bytes)}{growing})"


@dataclass(frozen=True)
class Memory:
    holders: tuple[Holder, ...]  # the largest first
    culprit: Holder | None  # one that training does not need, if it stands out
    growth: int  # of all allocated memory, in bytes a step

    def __str__(self) -> str:
        kinds: Counter[str] = Counter()
        for holder in self.holders:
            kinds[holder.kind] += holder.bytes
        totals = [Holder(kind, None, size) for kind, size in kinds.most_common(5)]
        placed = [holder for holder in self.holders if holder.module is not None][:3]
        lines = {
            "Held by": "; ".join(map(str, totals)),
            "Largest": "; ".join(map(str, placed)),
            "Growing": self.growth and f"{_in_words(self.growth)} a step",
            "Likely cause": self.culprit,
        }
        return "\n".join(f"{title}: {text}" for title, text in lines.items() if text)


_KINDS = {
    "parameter": "parameters",
    "buffer": "buffers",
    "gradient": "gradients",
    "optimizer": "optimizer state",
    "activation": "activations",
    "other": "other tensors and workspaces",
    "tensor": "kept tensors",
    "cache": "a collection of tensors",
    "graph": "autograd graphs kept from earlier steps",
    "fragmentation": "fragmentation",
    "neighbour": "another process, or a library outside PyTorch",
}
_SUSPECTS = ("tensor", "cache", "graph", "fragmentation", "neighbour")
_UNITS = {"GiB": 1 << 30, "MiB": 1 << 20, "KiB": 1 << 10, "bytes": 1}
_LARGEST_CONTEXT = 1536 << 20


def _in_words(size: int) -> str:
    unit = next((unit for unit, each in _UNITS.items() if size >= each), "bytes")
    return f"{size / _UNITS[unit]:.4g} {unit}"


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
        self.earlier: deque[_Timeline] = deque(maxlen=32)
        self.after_backward = 0  # the sequence number when its last one ended


_thread = _Thread()
_roots: list[weakref.ref[nn.Module]] = []
_watched: set[int] = set()
_awaiting_backward: set[int | None] = set()  # threads that may be computing a loss
_backwards: dict[int, "_Backward"] = {}  # by the engine's number for each
_allocated: deque[dict[int, int]] = deque(maxlen=3)  # by device, after each of the last steps
_kept_earlier: deque[tuple[int, dict[int, Counter[tuple[str, str | None]]]]] = deque(maxlen=2)
_contexts: dict[int, int] = {}  # what was outside PyTorch on each device, when watching began
_step = _micro_batch = 0
_started = _spans_devices = _stepped_in_backward = _stepped_in_graph = False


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


def _owners() -> dict[int, int]:
    """The module of each parameter, both by id; the first, if it is tied."""
    owners: dict[int, int] = {}
    for _, module in _named_modules():
        for parameter in module.parameters(recurse=False):
            owners.setdefault(id(parameter), id(module))
        # FSDP2 computes with gathered copies, which the module holds only for a while.
        state = module._get_fsdp_state() if hasattr(type(module), "_get_fsdp_state") else None  # type: ignore[operator]
        groups = getattr(state, "_fsdp_param_groups", [getattr(state, "_fsdp_param_group", None)])
        for each in (each for group in groups if group for each in group.fsdp_params):
            if hasattr(each, "_unsharded_param"):
                owners.setdefault(id(each._unsharded_param), id(each._module_info.module))
    return owners


def _enter_module(module: nn.Module, inputs: object) -> None:
    if not _being_traced() and id(module) in _watched:
        thread = _thread
        thread.running.append(id(module))
        thread.timeline.add(id(module))


def _leave_module(module: nn.Module, inputs: object, results: object) -> None:
    if _being_traced():
        return
    running = _thread.running
    if not running or running[-1] != id(module):
        return
    running.pop()
    _thread.timeline.add(running[-1] if running else None)
    if not running:
        _thread.timeline.claim(results)
        _thread.earlier.append(_thread.timeline)
        _thread.timeline = _Timeline()
        if torch.is_grad_enabled() and _current_node() is None:
            _awaiting_backward.add(threading.get_ident())


def _count_step() -> None:
    global _step, _micro_batch
    _step, _micro_batch = _step + 1, 0
    if _contexts:
        with contextlib.suppress(Exception):  # a model may hold anything, and training must go on
            _note_growth()


def _note_growth() -> None:
    _allocated.append({device: torch.cuda.memory_allocated(device) for device in _contexts})
    if _step.bit_count() == 1:  # so rarely that it costs nothing
        surveys = [_Survey(device) for device in _contexts]
        for survey in surveys:
            survey.add_models()
        _kept_earlier.append((_step, {survey.device: survey.sizes for survey in surveys}))


def _count_step_of_graph() -> None:
    global _stepped_in_graph
    if _stepped_in_graph:
        _stepped_in_graph = False
        _awaiting_backward.discard(threading.get_ident())
        _count_step()


def _after_step(*ignored: object) -> None:
    global _stepped_in_backward, _stepped_in_graph
    if _being_traced():
        _stepped_in_graph = True  # Dynamo would guard on a count, and compile again at each step
        return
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
        if _being_traced():
            return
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
        if hasattr(node, "variable") and (owner := _owners().get(id(node.variable))):
            return owner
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
        if torch._guards.TracingContext.try_get():  # a compiler's own, on fake tensors
            return run(outputs, gradients, keep, create, *rest, **named)
        _count_step_of_graph()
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
            if not keep:
                _thread.after_backward = _next_sequence_nr()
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
            if not _being_traced() and (task := torch._C._current_graph_task_id()) in _backwards:
                _backwards[task].note()
            return hook(gradient)

        return register(tensor, torch.utils.hooks.unserializable_hook(noted_hook))

    return register_hook


def _stack_of(node: Any) -> Stack:
    """Of a node in a compiler's graph. One in a backward graph has that of its forward."""
    entries = node.meta.get("nn_module_stack") or node.meta.get("fwd_nn_module_stack") or {}
    return tuple(
        (path, kind.__name__ if isinstance(kind, type) else str(kind).rpartition(".")[2])
        for path, kind in entries.values()
    )


def _stacks_of_buffers(lowering: Any) -> dict[str, Stack]:
    """Of the operators that are fused into a buffer, the last one in a module stands for it."""
    order = {node: place for place, node in enumerate(lowering.graph.nodes)}
    stacks = {
        node: stack for node in order if node.op != "placeholder" and (stack := _stack_of(node))
    }
    table = {}
    for buffer in lowering.buffers:
        if origins := [node for node in buffer.origins if node in stacks]:
            table[buffer.get_name()] = stacks[max(origins, key=order.__getitem__)]
    return table


def _watch_inductor() -> None:
    """The table goes into Inductor's caches with its graph. The generated code is unchanged."""
    from torch._inductor import codecache, output_code

    graphs: Any = output_code.CompiledFxGraph
    keys: Any = codecache.FxGraphHashDetails
    make_graph, call_graph, make_key = graphs.__init__, graphs.__call__, keys.__init__

    def make_with_table(graph: Any, call: Any, lowering: Any, *rest: Any, **named: Any) -> None:
        make_graph(graph, call, lowering, *rest, **named)
        with contextlib.suppress(AttributeError):
            vars(graph)[_KEY] = _stacks_of_buffers(lowering)

    def key_with_modules(key: Any, gm: Any, *rest: Any, **named: Any) -> None:
        # Or a hit could bring no table, or that of a like model with other names.
        make_key(key, gm, *rest, **named)
        parts = [] if gm is None else [it for it in gm.modules() if hasattr(it, "graph")]
        vars(key)[_KEY] = repr([_stack_of(node) for it in parts for node in it.graph.nodes])

    def call_and_note(graph: Any, inputs: Any) -> Any:
        _count_step_of_graph()
        if vars(graph).get(_KEY) and not any(
            map(graph.fx_kwargs.get, ("is_inference", "is_backward"))
        ):
            _awaiting_backward.add(threading.get_ident())
        return call_graph(graph, inputs)

    graphs.__init__, graphs.__call__, keys.__init__ = (
        make_with_table,
        call_and_note,
        key_with_modules,
    )


def _hide_from_dynamo() -> None:
    """After a graph break, Dynamo would compile each function of this file that is called."""
    frames: Any = torch._C._dynamo.eval_frame
    skip, as_usual = frames._FrameAction.SKIP, frames._FrameAction.DEFAULT
    classes = (vars(kind) for kind in (_Timeline, _Thread, _Backward, _Survey))
    things = [thing for space in (globals(), *classes) for thing in space.values()]
    codes = [it.__code__ for it in things if getattr(it, "__globals__", None) is globals()]
    for code in codes:
        codes += [each for each in code.co_consts if isinstance(each, CodeType)]
        calls_program = code.co_name in ("run_backward", "noted_hook", "call_and_note")
        strategy = frames._FrameExecStrategy(skip, as_usual if calls_program else skip)
        frames.set_code_exec_strategy(code, strategy)
    # It computes nothing, but runs the hook that counts steps.
    step: Any = torch.optim.Optimizer.profile_hook_step(_count_step)
    frames.set_code_exec_strategy(step.__code__, frames._FrameExecStrategy(skip, as_usual))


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


def _sharded_module(frames: list[FrameType]) -> list[int]:
    """The modules whose parameters FSDP2 was gathering or reducing. It may fetch ahead."""
    for frame in reversed(frames):
        if frame.f_code.co_filename.endswith("_fsdp_param_group.py") and (
            group := getattr(_self(frame), "modules", None)
        ):
            return [id(module) for module in group]
    return []


def _steps_of(path: str) -> tuple[str, ...]:
    """`L['self']._modules['blocks'][0].fc` gives L, self, blocks, 0 and fc."""
    words = re.findall(r"[^][.,'\"()\s]+", path)
    return tuple(word for word in words if word not in ("_modules", "getattr"))


def _follow(module: nn.Module | None, steps: Iterable[str]) -> nn.Module | None:
    for step in steps:
        module = module._modules.get(step) if module is not None else None
    return module


def _traced_module(
    stack: Stack, stacks: Iterable[Stack], given: set[int], caller: int | None
) -> int | None:
    """Paths start at a variable, and one graph may serve many like modules. So this looks for the
    module below which all of the graph's paths fit, and whose parameters the graph was given."""
    classes = {_steps_of(path): kind for each in stacks for path, kind in each}
    owners = _owners()
    used = {owners[key] for key in given if key in owners}
    bases = {
        id(module): module
        for _, module in _named_modules()
        if id(module) == caller or any(id(inner) in used for inner in module.modules())
    }
    for path, _ in reversed(stack):  # one that belongs to no watched model counts as its caller
        steps = _steps_of(path)
        for cut in range(2, len(steps) + 1):
            below = {key[cut:]: kind for key, kind in classes.items() if key[:cut] == steps[:cut]}
            fitting = [
                base
                for base in bases.values()
                if all(type(_follow(base, key)).__name__ == kind for key, kind in below.items())
            ]
            if len(fitting) == 1:
                return id(_follow(fitting[0], steps[cut:]))
            if fitting:
                return caller
    return caller


def _inputs_of_graph(frames: list[FrameType]) -> set[int]:
    """By id. `frames` lead to the call of a compiled graph."""
    for frame in reversed(frames):
        if node := getattr(frame.f_locals.get("ctx"), "next_functions", None):
            return {id(child.variable) for child, _ in node if hasattr(child, "variable")}
        if "runtime_args" in frame.f_locals:
            return {id(each) for each in frame.f_locals["runtime_args"]}
    return set()


def _is_compiled(frame: FrameType) -> bool:
    return any(name.startswith("__compiled_fn") for name in frame.f_code.co_names)


def _is_graph_call(frame: FrameType) -> bool:
    return _is(frame, "_inductor/output_code.py", "__call__") and _KEY in vars(_self(frame))


def _compiled_module(
    frames: list[FrameType], lines: Mapping[FrameType, int], caller: int | None
) -> int | None:
    """Narrows `caller` down, if the error came from Inductor's code."""
    depth = max((at for at, frame in enumerate(frames) if _is_graph_call(frame)), default=None)
    if depth is None or _running_module(frames[depth:]) is not None:
        return caller
    graph = _self(frames[depth])
    generated = [
        f for f in frames[depth:] if graph.cache_key in f.f_code.co_filename and f in lines
    ]
    if not generated:
        return caller
    line = graph.source_code.split("\n")[lines[generated[-1]] - 1]
    # Buffers are numbered as they are computed, so a line's result has its highest number.
    number = max(map(int, re.findall(r"\bbuf(\d+)\b", line)), default=None)
    table = vars(graph)[_KEY]
    stack = table.get(f"buf{number}", ())
    return _traced_module(stack, table.values(), _inputs_of_graph(frames[:depth]), caller)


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


def _is_optimizers_own(frames: list[FrameType]) -> bool:
    """Any other function of the program's may be the closure, as may a graph that has modules."""
    if graphs := [_self(frame) for frame in frames if _is_graph_call(frame)]:
        if vars(graphs[-1])[_KEY]:
            return False
        frames = frames[: max(map(frames.index, filter(_is_compiled, frames)), default=0) + 1]
    return all(
        "/torch/" in code.co_filename or re.fullmatch(r"step|.*_in_step_at_\d+", code.co_name)
        for code in (frame.f_code for frame in frames)
    )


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
            own = _is_optimizers_own(frames[depth:])
            return "optimizer_step" if own else "forward" if awaiting else None, None
    return "forward" if awaiting else None, None


def locate(error: BaseException) -> Location:
    """Call it before training goes on, or the counts will have moved."""
    entry = error.__traceback__
    frames = list(_callers(entry.tb_frame.f_back))[::-1] if entry else []
    lines = {}
    while entry is not None:
        frames.append(entry.tb_frame)
        lines[entry.tb_frame] = entry.tb_lineno
        entry = entry.tb_next
    # What a compiler runs on its own account is no part of training.
    frames = list(itertools.takewhile(lambda f: not _is(f, *_COMPILER), frames))
    _count_step_of_graph()
    phase, key = _place(error, frames) if frames else (None, None)
    if sharded := _sharded_module(frames):
        key = sharded[0] if len(sharded) == 1 else None
    elif phase != "optimizer_step":
        key = _compiled_module(frames, lines, key)
        if phase is None and key is not None:
            phase = "forward"
    name = next((name for name, module in _named_modules() if id(module) == key), None)
    return Location(phase, name, _step, _micro_batch)


def _tensors_in(value: object, depth: int = 3) -> Iterator[torch.Tensor]:
    if isinstance(value, torch.Tensor):
        yield getattr(value, "_local_tensor", value)
    elif depth > 0 and isinstance(value, dict | list | tuple | deque):
        for item in list(value.values() if isinstance(value, dict) else value):
            yield from _tensors_in(item, depth - 1)


class _Survey:
    """Adds up one device's memory by kind and module. A block counts for the first to claim it."""

    def __init__(self, device: int) -> None:
        self.device = device
        self.sizes: Counter[tuple[str, str | None]] = Counter()
        self._seen: set[int] = set()
        self._names = {id(module): name for name, module in reversed(_named_modules())}
        self._modules = {id(module): module for _, module in _named_modules()}

    def add(self, kind: str, module: int | None, value: object) -> None:
        for tensor in _tensors_in(value):
            with (
                torch._C.DisableTorchFunction(),
                contextlib.suppress(RuntimeError, ValueError),  # it is sparse, lazy or a wrapper
            ):
                if not tensor.is_cuda or tensor.get_device() != self.device:
                    continue
                storage = tensor.untyped_storage()
                if storage.data_ptr() not in self._seen:
                    self._seen.add(storage.data_ptr())
                    self.sizes[kind, self._names.get(module or 0)] += storage.nbytes()

    def add_models(self, optimizers: Iterable[torch.optim.Optimizer] = ()) -> None:
        for key, module in self._modules.items():
            self.add("parameter", key, module._parameters)
            self.add("buffer", key, module._buffers)
            own = module.parameters(recurse=False)
            self.add("gradient", key, [each.grad for each in own if each.is_leaf])
        for optimizer in optimizers:
            owners = _owners()
            for parameter, state in vars(optimizer).get("state", {}).items():
                self.add("optimizer", owners.get(id(parameter)), state)
        for key, module in self._modules.items():
            for value in list(vars(module).values()):
                with contextlib.suppress(ReferenceError):
                    self._add_attribute(key, value)

    def _add_attribute(self, module: int, value: object) -> None:
        if isinstance(value, torch.Tensor):
            self.add("tensor", module, value)
        elif isinstance(value, dict | list | tuple | deque):
            self.add("cache", module, value)
        elif not callable(value):  # an object of the program's own, such as a key-value cache
            self.add("cache", module, getattr(value, "__dict__", None))

    def add_graphs(self, tensors: list[torch.Tensor]) -> None:
        timelines = [it for it in (*_thread.earlier, _thread.timeline) if it.numbers]
        starts = [timeline.numbers[0] for timeline in timelines]
        # Several calls may share a backward, but seldom this many.
        recent = max(_thread.after_backward, starts[-8] if len(starts) > 8 else 0)
        slots: dict[type, list[str]] = {}
        ends: list[Node] = []
        for tensor in tensors:
            with contextlib.suppress(RuntimeError):  # a view whose base has since been changed
                ends += _nodes_of(tensor)
        for node in _graph(ends):
            if type(node) not in slots:
                slots[type(node)] = [it for it in dir(node) if it.startswith("_raw_saved_")]
            number, module = node._sequence_nr(), None
            if place := bisect_right(starts, number):
                timeline = timelines[place - 1]
                module = timeline.modules[bisect_right(timeline.numbers, number) - 1]
            for slot in slots[type(node)]:
                # Unpacking might recompute a checkpoint, so this takes what is stored.
                with contextlib.suppress(RuntimeError, AttributeError):
                    saved = getattr(node, slot)
                    stored = [it.data for it in (saved if isinstance(saved, tuple) else [saved])]
                    self.add("graph" if number < recent else "activation", module, stored)

    def add_all(self) -> None:
        everything = gc.get_objects()

        def of_type(*kinds: type) -> list[Any]:
            return [each for each in everything if issubclass(type(each), kinds)]

        self.add_models(of_type(torch.optim.Optimizer))
        self.add("parameter", None, of_type(nn.Parameter))
        with torch._C.DisableTorchFunction():
            self.add_graphs(of_type(torch.Tensor))
        for items in of_type(list, deque):
            if len(items) >= 8 and issubclass(type(items[-1]), torch.Tensor):
                self.add("cache", None, items)
        rest = torch.cuda.memory_allocated(self.device) - self.sizes.total()
        self.sizes["other", None] = max(rest, 0)


def _outside_pytorch(device: int) -> tuple[int, int]:
    """And the card's size."""
    free, total = torch.cuda.mem_get_info(device)
    return total - free - torch.cuda.memory_reserved(device), total


def _size_in(message: str, pattern: str) -> int:
    found = re.search(pattern.format(r"([\d.]+) (GiB|MiB|KiB|bytes)"), message)
    return int(float(found[1]) * _UNITS[found[2]]) if found else 0


def _culprit(found: list[Holder], card: int) -> Holder | None:
    suspects = [holder for holder in found if holder.kind in _SUSPECTS and holder.kind != "graph"]
    if graphs := [holder for holder in found if holder.kind == "graph"]:
        # A list of losses keeps the graph of every module, and none of those is to blame.
        size = sum(holder.bytes for holder in graphs)
        suspects.append(
            Holder("graph", graphs[0].module if graphs[0].bytes > 0.8 * size else None, size)
        )
    first, second, *_ = sorted(
        [*suspects, *[Holder("other", None, 0)] * 2], key=lambda it: -it.bytes
    )
    return first if first.bytes > max(card / 5, 2 * second.bytes) else None


def _fullest_device() -> int:
    """Asking another for its free memory would make a context there."""
    return max(range(torch.cuda.device_count()), key=torch.cuda.memory_reserved)


def holders(error: BaseException) -> Memory:
    """Who holds the memory of the GPU that ran out. Call it before the handler frees anything."""
    message = str(error)
    if not torch.cuda.is_initialized() or "CPUAllocator" in message:
        return Memory((), None, 0)
    named = re.search(r"(?:GPU|device) (\d+)", message)
    device = int(named[1]) if named else _fullest_device()
    survey = _Survey(device)
    survey.add_all()
    sizes = survey.sizes
    # Only the message has this figure as it was at the failure.
    unused = _size_in(message, "{} is reserved by PyTorch but unallocated")
    if unused >= _size_in(message, "Tried to allocate {}"):
        sizes["fragmentation", None] = unused
    outside, card = _outside_pytorch(device)
    context = min(_contexts.get(device, _LARGEST_CONTEXT), _LARGEST_CONTEXT, card // 4)
    sizes["neighbour", None] = outside - context

    step, by_device = _kept_earlier[0] if _kept_earlier else (_step, {})
    earlier = by_device.get(device, sizes)

    def growth(key: tuple[str, str | None]) -> int:
        is_kept = key[0] in ("tensor", "cache") and key[1] is not None and _step > step
        return max(sizes[key] - earlier[key], 0) // (_step - step) if is_kept else 0

    found = [Holder(*key, size, growth(key)) for key, size in sizes.most_common() if size > 0]
    rises = [b - a for a, b in itertools.pairwise(it.get(device, 0) for it in _allocated)]
    return Memory(tuple(found), _culprit(found, card), max(min(rises, default=0), 0))


def annotate(error: BaseException) -> None:
    """Adds the location and the holders to the error's traceback, once."""
    if any(note.startswith("Located: ") for note in getattr(error, "__notes__", ())):
        return
    with contextlib.suppress(Exception):  # nothing may take the place of the error itself
        error.add_note(f"Located: {locate(error)}")
        if memory := str(holders(error)):
            error.add_note(memory)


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
    for prepare in (_hide_from_dynamo, _watch_inductor):
        with contextlib.suppress(AttributeError, ImportError):  # another PyTorch's internals
            prepare()
    warnings.filterwarnings(
        "ignore", r"Using `torch.compile\(module\)` when there are global hooks"
    )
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
    devices = {parameter.device for parameter in model.parameters()}
    _spans_devices |= len(devices) > 1
    for index in {device.index for device in devices if device.type == "cuda"} - set(_contexts):
        _contexts[index] = _outside_pytorch(index)[0]

"""Where each Python process of a command learns its part, before its program's first line.

A process that multiprocessing starts does so before its `run()`. It then either looks (`looking`),
serves jobs as their host, takes the one job that there is, or only stands by.
"""

import atexit
import functools
import os
import runpy
import signal
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from oomfuzz_agent import native
from oomfuzz_agent.command import looking, orders, serving
from oomfuzz_agent.compiled import sweeping
from oomfuzz_agent.program import cells
from oomfuzz_agent.program.imports import after_import
from oomfuzz_agent.ranks.backend import use_gloo
from oomfuzz_agent.vgpu import triton

_MOST_CARDS = 16


def at_start(event: str, arguments: tuple[Any, ...]) -> None:
    """The event is Python's own, and tells what it is about to run."""
    triton.adapt()
    if not orders.folder():  # under `oomfuzz exec`
        if orders.get("NEIGHBOUR_STEP") not in (None, "0"):
            after_import("torch", lambda _: native.load().count_steps())
        return
    if orders.get("TEST") is not None or orders.only_looks():
        after_import("_pytest.config", _add_pytest_plugin)
    after_import("multiprocessing.process", _stop_children_at_gate)
    _stand_by()
    title, program = _program(event.removeprefix("cpython.run_"), arguments)
    if orders.get("TEST") is not None:
        if os.environ.pop(serving.FROM_THE_START, None):
            serving.host_from_the_start(program)
    # Its helpers have no work of their own, and its children come to the gate later.
    elif title != "-c" or "from multiprocessing." not in arguments[0]:
        _take_part(title, program, is_child=False)


def _program(kind: str, arguments: tuple[Any, ...]) -> tuple[str, serving.Program]:
    if kind == "file":
        return os.path.basename(sys.argv[0]), [os.fsencode(each) for each in sys.argv]
    if kind == "module" and sys.argv[0] == "-m":
        return arguments[0], [os.fsencode(each) for each in ("-m", arguments[0], *sys.argv[1:])]
    if kind == "module":  # a folder or an archive
        run = runpy._run_module_as_main  # type: ignore[attr-defined]
        return os.path.basename(os.path.normpath(sys.argv[0])), lambda: run("__main__", False)
    if kind == "command":
        return "-c", lambda: _run_text("-c", arguments[0])
    return "stdin", lambda: _run_text("stdin", sys.stdin.read())


def _run_text(name: str, text: str) -> None:
    exec(compile(text, cells.provide(name, text), "exec"), vars(sys.modules["__main__"]))


def _add_pytest_plugin(_: ModuleType) -> None:
    others = filter(None, os.environ.get("PYTEST_PLUGINS", "").split(","))
    os.environ["PYTEST_PLUGINS"] = ",".join([*others, "oomfuzz_agent.command._pytest_gate"])


def _stand_by() -> None:
    """What any process needs to get through on the device, swept or not."""
    for line in (orders.get("SETTINGS") or "").splitlines():
        name, _, value = line.partition("=")
        os.environ[name] = value
    # A script may name any of its owner's cards.
    cards = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")
    if orders.device() == "vgpu" and cards != [""] and not orders.get("GPUS_CHOSEN"):
        numbers = [int(each) for each in cards if each.isdecimal()]
        if len(numbers) == len(cards) and max(numbers) < _MOST_CARDS:
            os.environ["OOMFUZZ_VGPU_COUNT"] = str(max(numbers) + 1)
        elif cards != ["-1"]:
            del os.environ["CUDA_VISIBLE_DEVICES"]
    after_import("multiprocessing.pool", lambda pools: _give_one_worker(pools.Pool, "processes"))
    after_import(
        "concurrent.futures.process",
        lambda pools: _give_one_worker(pools.ProcessPoolExecutor, "max_workers"),
    )
    sweeping.share_caches(orders.get("COMPILED") or "")
    if orders.get("EAGER"):
        sweeping.run_eagerly()
    after_import("torch", lambda torch: torch.manual_seed(0))
    if orders.device() != "cuda":
        after_import("torch.distributed.distributed_c10d", lambda c10d: use_gloo(c10d, print))


def _give_one_worker(kind: Any, keyword: str) -> None:
    """Which of several workers gets a task is a matter of chance."""
    begin = kind.__init__

    @functools.wraps(begin)
    def with_one(pool: object, *arguments: Any, **options: Any) -> None:
        has_threads = isinstance(pool, getattr(sys.modules[kind.__module__], "ThreadPool", ()))
        if not has_threads and not serving.is_in_job():
            looking.tell("pool")
            options.pop(keyword, None)
            arguments = 1, *arguments[1:]
        begin(pool, *arguments, **options)

    kind.__init__ = with_one


def _stop_children_at_gate(process: ModuleType) -> None:
    bootstrap = process.BaseProcess._bootstrap

    @functools.wraps(bootstrap)
    def at_gate(child: Any, *arguments: Any, **options: Any) -> Any:
        looking.forget()
        if not looking.is_loader_worker(child) and orders.get("TEST") is None:
            child.run = functools.partial(_run_child, child.name, child.run)
        return bootstrap(child, *arguments, **options)

    process.BaseProcess._bootstrap = at_gate


def _run_child(title: str, run: Callable[[], object]) -> None:
    def to_its_end() -> None:
        atexit._clear()  # those are its parent's
        atexit.register(sys.modules["multiprocessing.util"]._exit_function)
        run()

    _take_part(title, to_its_end, is_child=True)
    run()


def _place_among_ranks() -> tuple[int, int] | None:
    """Its rank and their number, where a launcher such as torchrun has just given it those."""
    rank = os.environ.get("LOCAL_RANK", "")
    count = os.environ.get("LOCAL_WORLD_SIZE") or os.environ.get("WORLD_SIZE", "")
    if not (rank.isdecimal() and count.isdecimal() and orders.get("PARENT")) or orders.get(
        "RANKED"
    ):
        return None
    os.environ["OOMFUZZ_RANKED"] = "1"
    if orders.device() == "vgpu" and not orders.get("GPUS_CHOSEN"):
        os.environ["OOMFUZZ_VGPU_COUNT"] = str(max(int(count), int(orders.get("VGPU_COUNT") or 1)))
    return int(rank), int(count)


def _take_part(title: str, program: serving.Program, is_child: bool) -> None:
    """It returns if the program is to go on by itself."""
    if serving.is_in_job():
        return
    rank, count = _place_among_ranks() or (0, 0)
    name = orders.claim(f"{title}@{rank}" if rank else title)
    if rank:
        # Each job starts all ranks anew, as forks of the first.
        while name.replace(f"@{rank}", "") == orders.get("PROCESS"):
            signal.pause()
    elif orders.only_looks():
        looking.look(name, is_child, count)
    elif name == orders.get("HOST"):
        serving.host(program, is_swept=name == orders.get("PROCESS"))
    elif name == orders.get("PROCESS"):
        serving.take_job(program)

"""The work that the worker does once, so that no trial has to."""

import ast
import contextlib
import gc
import importlib
import importlib.util
import multiprocessing
import os
import pkgutil
import re
import sys
import tempfile
from pathlib import Path

import torch

import oomfuzz_agent
from oomfuzz_agent.compiled import calls
from oomfuzz_agent.program.builtins import replace
from oomfuzz_agent.program.cells import adapt_ipython
from oomfuzz_agent.program.ending import drop_teardown
from oomfuzz_agent.program.preloading import preload
from oomfuzz_agent.program.removals import announce_removals
from oomfuzz_agent.truth.landmarks import OWN, SCRIPTS


def _uses_torch(folder: Path) -> bool:
    files = folder.rglob("*.py") if folder.is_dir() else [folder]
    return any(re.search(rb"(import|from) torch\b", each.read_bytes()) for each in files)


def _adopt_package_of(script: str) -> None:
    """The package of a console script is the user's program, unless it only runs others."""
    if not os.path.abspath(script).startswith(SCRIPTS):
        return
    with contextlib.suppress(OSError, SyntaxError, ValueError):
        for statement in ast.parse(Path(script).read_bytes()).body:
            name = getattr(statement, "module", None) or "sys"
            spec = importlib.util.find_spec(name.partition(".")[0])
            if spec is None or spec.name in sys.stdlib_module_names:
                continue
            folders = [os.path.join(each, "") for each in spec.submodule_search_locations or ()]
            OWN.extend(each for each in folders or [spec.origin or ""] if _uses_torch(Path(each)))


def _keep_one_thread(count: int) -> None:
    """With more intra-op threads, allocations vary from run to run and have no place."""


def _settle() -> None:
    drop_teardown()
    # Spares each fork a copy of every page that a collection would touch.
    gc.freeze()


def import_for_any_program() -> None:
    torch.set_num_threads(1)
    replace(torch, "set_num_threads", _keep_one_thread)
    importlib.import_module("torch._dynamo")  # torch.optim imports it on first use
    adapt_ipython()
    announce_removals()
    tempfile.gettempdir()  # which writes a file the first time
    for helper in pkgutil.walk_packages(oomfuzz_agent.__path__, "oomfuzz_agent."):
        if "._" not in helper.name:
            importlib.import_module(helper.name)
    calls.follow()
    calls.keep_from_dynamo()
    _settle()


def import_for(words: list[str]) -> None:
    """`words` are as after `python`, or none for a program that has no command line."""
    if os.environ.pop("OOMFUZZ_DISTRIBUTED", None):
        importlib.import_module("oomfuzz_agent.ranks._launcher")
    if words[:2] == ["-m", "oomfuzz_agent.program._notebook"]:
        with contextlib.suppress(ImportError):
            importlib.import_module("IPython.core.interactiveshell")
    elif words and words[0] != "-m":
        _adopt_package_of(words[0])
        preload(words[0])
    _settle()


def mend_thread_pool() -> None:
    """PyTorch rebuilds it when first used after a fork, and aborts if two threads do at once."""
    torch._C.set_num_threads(1)


def use_scratch(folder: bytes) -> None:
    """DataLoader workers are killed with their trial, too early to remove their sockets."""
    config = multiprocessing.current_process()._config  # type: ignore[attr-defined]
    config["tempdir"] = os.fsdecode(folder)

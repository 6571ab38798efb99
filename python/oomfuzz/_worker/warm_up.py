"""The work that the worker does once, so that no trial has to."""

import ast
import contextlib
import gc
import importlib
import multiprocessing
import os
from collections.abc import Iterator
from pathlib import Path

import torch

# Slow to import, and known to start neither a thread nor CUDA.
_SAFE_TO_PRELOAD = ("torchvision",)



def _leading_imports(script: str) -> Iterator[str]:
    """The packages that the script imports before it does anything that could affect them."""
    for statement in ast.parse(Path(script).read_bytes()).body:
        match statement:
            case ast.Import(names=names):
                yield from (alias.name.partition(".")[0] for alias in names)
            case ast.ImportFrom(module=str(module), level=0):
                yield module.partition(".")[0]
            case ast.Expr(value=ast.Constant()):
                pass
            case _:
                return


def _keep_one_thread(count: int) -> None:
    """With more intra-op threads, allocations vary from run to run and have no place."""


def warm_up(script: str | None) -> None:
    torch.set_num_threads(1)
    torch.set_num_threads = _keep_one_thread  # type: ignore[assignment]
    importlib.import_module("torch._dynamo")  # torch.optim imports it on first use
    for helper in Path(__file__).parent.glob("[a-z]*.py"):
        importlib.import_module(f"oomfuzz._worker.{helper.stem}")
    # If this fails, so will the script, in its own words.
    with contextlib.suppress(Exception):
        for package in _leading_imports(script) if script else ():
            if package in _SAFE_TO_PRELOAD:
                importlib.import_module(package)
    # Spares each fork a copy of every page that a collection would touch.
    gc.freeze()


def use_scratch(folder: bytes) -> None:
    """DataLoader workers are killed with their trial, too early to remove their sockets."""
    config = multiprocessing.current_process()._config  # type: ignore[attr-defined]
    config["tempdir"] = os.fsdecode(folder)

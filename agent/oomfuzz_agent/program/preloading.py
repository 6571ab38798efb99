"""Makes a script's slow imports ahead of it, where that cannot change what it does."""

import ast
import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path

# Slow to import, and known to start neither a thread nor CUDA.
_SAFE_TO_PRELOAD = {"accelerate", "lightning", "pytorch_lightning", "torchvision", "transformers"}
# Any other import might set something up for those.
_INERT = {*sys.stdlib_module_names, "numpy", "torch", "tqdm"}


def _slow_imports(script: str) -> Iterator[ast.stmt]:
    """Those that the script makes before it does anything that could affect them."""
    for statement in ast.parse(Path(script).read_bytes()).body:
        match statement:
            case ast.Import(names=names):
                packages = {alias.name.partition(".")[0] for alias in names}
            case ast.ImportFrom(module=str(module), level=0):
                packages = {module.partition(".")[0]}
            case ast.Expr(value=ast.Constant()):
                continue
            case _:
                return
        if not packages <= _SAFE_TO_PRELOAD | _INERT:
            return
        if packages <= _SAFE_TO_PRELOAD:
            yield statement


def preload(script: str) -> None:
    # Asked in this way, CUDA is still usable in a fork.
    unset = "PYTORCH_NVML_BASED_CUDA_CHECK" not in os.environ
    os.environ.setdefault("PYTORCH_NVML_BASED_CUDA_CHECK", "1")
    # If this fails, so will the script, in its own words.
    with contextlib.suppress(Exception):
        for statement in _slow_imports(script):
            exec(ast.unparse(statement), {})
    if unset:
        del os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"]

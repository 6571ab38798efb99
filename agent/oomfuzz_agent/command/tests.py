"""What a test of pytest's is called, what it checks, and whether it allocates inside a handler."""

import ast
import inspect
import os
import sys
import textwrap
from types import CodeType, FrameType
from typing import TYPE_CHECKING, Self

from oomfuzz_agent import native
from oomfuzz_agent.handlers.statements import manager_of

if TYPE_CHECKING:
    import pytest


def id_of(item: "pytest.Item") -> str:
    """As one would type it, in the folder where pytest was started."""
    file = os.path.relpath(item.path, item.config.invocation_params.dir)
    names = [node.name for node in item.listchain() if node.nodeid.count("::")]
    return "::".join([file, *names])


def _may_return(node: ast.AST) -> bool:
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        return False
    return isinstance(node, ast.Return) or any(map(_may_return, ast.iter_child_nodes(node)))


def ends_with_assertion(item: "pytest.Item") -> bool:
    """That one runs after the fault, wherever it has come."""
    from oomfuzz_agent.handlers.guards import could_swallow  # which imports PyTorch

    try:
        function = inspect.unwrap(item.function)  # type: ignore[attr-defined]
        source, file = textwrap.dedent(inspect.getsource(function)), inspect.getfile(function)
        body = ast.parse(source).body[0].body  # type: ignore[attr-defined]
    except (OSError, TypeError, SyntaxError, AttributeError):
        return False
    if any(map(_may_return, body)):
        return False
    last = body[-1]
    while isinstance(last, ast.With):
        if any(could_swallow(file, manager_of(each)) for each in last.items):
            return False
        last = last.body[-1]
    called = ast.unparse(last).partition("(")[0].rpartition(".")[2]
    return isinstance(last, ast.Assert) or called.startswith("assert")


class HandlerFinder:
    """Around a test's call. `found` is then "gpu", "cpu" or None."""

    def __init__(self, device: str) -> None:
        self._devices = sorted({"cpu", device})
        self._lines: dict[tuple[CodeType, int], bool] = {}
        self.found: str | None = None

    def __enter__(self) -> Self:
        from oomfuzz_agent.handlers.guards import could_catch_at  # which imports PyTorch

        self._could_catch_at = could_catch_at
        native.load().watch_allocations(self._devices, self._on_allocation)
        return self

    def __exit__(self, *_: object) -> None:
        native.load().stop_watching()

    def _on_allocation(self, on_gpu: bool) -> bool:
        if (on_gpu or not self.found) and self._is_guarded(sys._getframe(1)):
            self.found = "gpu" if on_gpu else "cpu"
        return self.found != "gpu"

    def _is_guarded(self, frame: FrameType | None) -> bool:
        is_guarded = False
        while frame is not None and frame.f_code.co_name != "pytest_runtest_call":
            code = frame.f_code
            if "importlib._bootstrap" in code.co_filename:
                return False
            if code.co_exceptiontable and not is_guarded:
                place = code, frame.f_lasti
                if place not in self._lines:
                    self._lines[place] = self._could_catch_at(code.co_filename, frame.f_lineno or 0)
                is_guarded = self._lines[place]
            frame = frame.f_back
        return is_guarded

"""Which `try` and `with` statements around a stack could catch an OOM."""

import contextlib
import hashlib
import inspect
import os
import sys
import threading
from types import ModuleType
from typing import NamedTuple

from oomfuzz_agent.handlers.frames import is_machinery, is_users
from oomfuzz_agent.handlers.handling import Handler, handler_at
from oomfuzz_agent.handlers.statements import Statement, statements_in


class Guard(NamedTuple):
    handler: Handler
    use: str  # a hash of the user's lines that lead to it
    sought: bool  # worth a longer census


def _globals_of(file: str) -> dict[str, object]:
    modules = (each for each in list(sys.modules.values()) if isinstance(each, ModuleType))
    tables = (object.__getattribute__(each, "__dict__") for each in modules)
    return next((table for table in tables if table.get("__file__") == file), {})


def could_swallow(file: str, manager: str) -> bool:
    """Of the context managers of PyTorch and Python, only one does."""
    first, *attributes = manager.split(".")
    table = _globals_of(file)
    if first not in table:
        return first != "open" and is_users(file)
    found = table[first]
    for name in attributes:
        found = inspect.getattr_static(found, name, None)
    if found is None:
        return is_users(file)
    package = str(getattr(found, "__module__", "")).partition(".")[0]
    return found is contextlib.suppress or package not in (
        "torch",
        "_pytest",
        *sys.stdlib_module_names,
    )


def _clause_of(file: str, statement: Statement) -> int | None:
    if any(could_swallow(file, manager) for manager in statement.managers):
        return statement.line
    return statement.catcher


def could_catch_at(file: str, line: int) -> bool:
    is_plumbing = is_machinery(file) or file in (contextlib.__file__, threading.__file__)
    return not is_plumbing and any(
        line in each.body and _clause_of(file, each) for each in statements_in(file)
    )


def around(lines: bytes) -> list[Guard]:
    """`lines` are as from truth::Language::guarded_lines. The innermost guard comes first."""
    places = [line.rpartition(":")[::2] for line in os.fsdecode(lines).splitlines()]
    found: dict[Handler, Guard] = {}
    for depth, (file, line) in enumerate(places):
        if is_machinery(file) or file == contextlib.__file__:
            continue
        outer = [(os.path.basename(name), at) for name, at in places[depth + 1 :] if is_users(name)]
        use = hashlib.sha256(ascii(outer).encode()).hexdigest()[:8]
        for statement in reversed(statements_in(file)):
            if int(line) in statement.body and (clause := _clause_of(file, statement)):
                handler = handler_at(file, statement, next(iter(statement.oom_clauses), clause))
                # In a recursion, the outermost use stands for all.
                found[handler] = Guard(handler, use, handler.names_oom or is_users(file))
    return list(found.values())

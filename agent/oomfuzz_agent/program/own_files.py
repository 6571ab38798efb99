"""The user's source files that the program has imported."""

import hashlib
import os
import sys
from pathlib import Path
from types import ModuleType

from oomfuzz_agent.handlers.frames import is_users
from oomfuzz_agent.handlers.handling import Handler, handler_at
from oomfuzz_agent.handlers.statements import statements_in
from oomfuzz_agent.program import cells


def _own_files() -> list[str]:
    modules = [each for each in list(sys.modules.values()) if isinstance(each, ModuleType)]
    files = {object.__getattribute__(each, "__dict__").get("__file__") for each in modules}
    own = [f for f in files if isinstance(f, str) and is_users(f)]
    return sorted(filter(os.path.isfile, own))


def hash_of_own_modules() -> str:
    """By their content alone, so that it is the same in another checkout."""
    hashes = {hashlib.sha256(Path(file).read_bytes()).digest() for file in _own_files()}
    return hashlib.sha256(b"".join(sorted(hashes))).hexdigest()


def own_handlers() -> list[Handler]:
    """The `try` statements that name an OOM, in the user's files that have been imported."""
    return [
        handler_at(file, each, each.oom_clauses[0])
        for file in (*_own_files(), *cells.names)
        for each in statements_in(file)
        if each.oom_clauses
    ]

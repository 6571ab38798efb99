"""The `try` and `with` statements of a source file, any of which may end an error's way."""

import ast
import builtins
import contextlib
import functools
import hashlib
import linecache
import os
import pickle
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

_SCRATCH = "OOMFUZZ_SCRATCH"
OOM = re.compile(r"(?i)out.?of.?memory|(?<![a-z])oom(?![a-z])|(?-i:(?<![A-Z])OOM(?![A-Z]{2}))")


class Statement(NamedTuple):
    line: int
    body: range
    excepts: tuple[range, ...]  # the lines of each clause
    blocks: tuple[range, ...]  # and those of its block alone
    clean_up: range  # the `finally` block, or the head of a `with`
    function: str  # the innermost; "<module>" outside any
    ordinal: int  # among the statements of its kind in functions of that name, from 1
    oom_clauses: tuple[int, ...]  # the lines of those that name an OOM
    catcher: int | None  # the line of the first clause that could deal with one
    managers: tuple[str, ...]  # of a `with`: the dotted name that each item calls or is

    def id_in(self, file: str) -> str:
        """It survives edits elsewhere in the file."""
        is_try = self.excepts or self.clean_up
        kind = "with" if self.line in self.clean_up else "try" if is_try else "def"
        return f"{os.path.basename(file)}:{self.function}:{kind}#{self.ordinal}"


def _lines(nodes: list[ast.stmt] | list[ast.ExceptHandler]) -> range:
    return range(nodes[0].lineno, (nodes[-1].end_lineno or 0) + 1) if nodes else range(0)


def _names_oom(clause: ast.ExceptHandler) -> bool:
    """In the type that it catches, or in a condition of its own."""
    conditions = [node.test for node in ast.walk(clause) if isinstance(node, ast.If)]
    return any(OOM.search(ast.unparse(node)) for node in (clause.type, *conditions) if node)


def _could_catch(clause: ast.ExceptHandler) -> bool:
    if _names_oom(clause):
        return True
    leaves = (ast.Return, ast.Continue, ast.Break)
    if isinstance(clause.body[-1], ast.Raise) and not any(
        isinstance(node, leaves) for node in ast.walk(clause)
    ):
        return False
    kinds = clause.type.elts if isinstance(clause.type, ast.Tuple) else [clause.type]
    # A name that is not Python's own may stand for anything.
    known = (getattr(builtins, getattr(kind, "id", ""), RuntimeError) for kind in kinds)
    return any(isinstance(kind, type) and issubclass(RuntimeError, kind) for kind in known)


def manager_of(item: ast.withitem) -> str:
    made = item.context_expr
    return ast.unparse(made.func if isinstance(made, ast.Call) else made)


def _within(node: ast.AST, function: str) -> Iterator[tuple[ast.AST, str]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt | ast.ExceptHandler | ast.match_case):
            yield child, function
            yield from _within(child, child.name if isinstance(child, _SCOPES) else function)


_SCOPES = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef


def _remembered(read: Callable[[str], list[Statement]]) -> Callable[[str], list[Statement]]:
    """For all runs of a sweep, since a library's large file can take longer than a trial."""

    @functools.cache
    @functools.wraps(read)
    def once(file: str) -> list[Statement]:
        if _SCRATCH not in os.environ:
            return read(file)
        source = "".join(linecache.getlines(file)).encode(errors="replace")
        saved = Path(os.environ[_SCRATCH], f"{read.__name__}-{hashlib.sha256(source).hexdigest()}")
        # Another run may be writing it.
        with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
            return list(pickle.loads(saved.read_bytes()))
        found = read(file)
        with contextlib.suppress(OSError):
            saved.write_bytes(pickle.dumps(found))
        return found

    return once


def _tree_of(file: str) -> ast.Module:
    """Empty if the source cannot be read. If trees were kept, each collection would walk them."""
    try:
        return ast.parse("".join(linecache.getlines(file)))
    except (SyntaxError, ValueError):
        return ast.Module([], [])


@_remembered
def statements_in(file: str) -> list[Statement]:
    """Outer ones first."""
    found = []
    counts: dict[tuple[str, type], int] = {}
    for node, function in _within(_tree_of(file), "<module>"):
        if isinstance(node, ast.Try | ast.TryStar):
            clauses, clean_up = node.handlers, _lines(node.finalbody)
        elif isinstance(node, ast.With | ast.AsyncWith):
            clauses, clean_up = [], range(node.lineno, max(node.body[0].lineno, node.lineno + 1))
        else:
            continue
        ordinal = counts[function, type(node)] = counts.get((function, type(node)), 0) + 1
        excepts = tuple(_lines([clause]) for clause in clauses)
        blocks = tuple(_lines(clause.body) for clause in clauses)
        body = _lines(node.body)
        found.append(
            Statement(
                node.lineno,
                body,
                excepts,
                blocks,
                clean_up,
                function,
                ordinal,
                oom_clauses=tuple(clause.lineno for clause in clauses if _names_oom(clause)),
                catcher=next((clause.lineno for clause in clauses if _could_catch(clause)), None),
                managers=tuple(map(manager_of, getattr(node, "items", ()))),
            )
        )
    return found


@_remembered
def functions_in(file: str) -> list[Statement]:
    """Each stands for a handler where a framework catches what its body raises."""
    found: list[Statement] = []
    for node, _ in _within(_tree_of(file), "<module>"):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            ordinal = 1 + sum(each.function == node.name for each in found)
            parts = (), (), range(0), node.name, ordinal, (), None, ()
            found.append(Statement(node.lineno, _lines(node.body), *parts))
    return found


def tree_around(file: str, line: int) -> ast.Module:
    """It may hold nothing but the outermost function with that line, which is quicker to read."""
    function = next((each for each in functions_in(file) if line in each.body), None)
    if function is None:
        return _tree_of(file)
    lines = linecache.getlines(file)[function.line - 1 : function.body.stop - 1]
    opening = "if True:" if lines[0][0] in " \t" else ""
    return ast.parse(opening + "\n" * (function.line - 1) + "".join(lines))

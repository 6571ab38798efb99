"""Finds where the cells differ in one scenario, and along which axis."""

from collections import defaultdict
from dataclasses import dataclass, replace
from string import ascii_uppercase

from matrix.cells import Cell
from matrix.results import Result

AXES = {"gpu": "GPU", "torch": "PyTorch", "allocator": "allocator"}


@dataclass(frozen=True)
class Variant:
    """Cells that agree in every fact."""

    name: str
    cells: list[Cell]
    facts: dict[str, str]


@dataclass(frozen=True)
class Comparison:
    """The commonest variant comes first. `differing` gives the axes that each fact varies with."""

    variants: list[Variant]
    differing: dict[str, list[str]]
    shared: dict[str, str]


def compare(results: dict[Cell, Result]) -> Comparison:
    """Leaves out the cells that reached no verdict."""
    names = list(dict.fromkeys(name for result in results.values() for name in result.facts))
    # A fact that only some cells have is a count.
    facts = {
        cell: {name: result.facts.get(name, "0") for name in names}
        for cell, result in results.items()
        if result.facts
    }
    groups = defaultdict(list)
    for cell, own in facts.items():
        groups[tuple(own.values())].append(cell)
    variants = [
        Variant(_letter(place), cells, facts[cells[0]])
        for place, cells in enumerate(sorted(groups.values(), key=len, reverse=True))
    ]
    differing, shared = {}, {}
    for name in names:
        values = {cell: own[name] for cell, own in facts.items()}
        if len(set(values.values())) == 1:
            shared[name] = variants[0].facts[name]
        else:
            differing[name] = [title for axis, title in AXES.items() if _varies(values, axis)]
    return Comparison(variants, differing, shared)


def _varies(values: dict[Cell, str], axis: str) -> bool:
    """Whether two cells that differ in this axis alone have different values."""
    lines = defaultdict(set)
    for cell, value in values.items():
        lines[replace(cell, **{axis: ""})].add(value)
    return any(len(line) > 1 for line in lines.values())


def _letter(place: int) -> str:
    lap, letter = divmod(place, len(ascii_uppercase))
    return f"{ascii_uppercase[letter]}{lap or ''}"

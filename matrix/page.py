"""The results of the whole matrix as one HTML file that needs no other."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from html import escape
from pathlib import Path

from matrix.cells import Cell
from matrix.comparison import Comparison, compare
from matrix.results import Result, State

Results = dict[str, dict[Cell, Result]]

MARKS = {State.PASSED: "✓", State.FAILED: "✗", State.BROKEN: "!", State.MISSING: "?"}


class Html(str):
    """Markup. `tag` escapes every other string."""


def tag(name: str, *children: str, **attributes: str | int) -> Html:
    written = "".join(f' {k.rstrip("_")}="{escape(str(v))}"' for k, v in attributes.items())
    inner = "".join(each if isinstance(each, Html) else escape(each) for each in children)
    return Html(f"<{name}{written}>{inner}</{name}>")


def cell_states(results: Results) -> dict[Cell, State]:
    """The worst state among each cell's scenarios."""
    states = defaultdict(list)
    for by_cell in results.values():
        for cell, result in by_cell.items():
            states[cell].append(result.state)
    return {cell: max(own, key=list(State).index) for cell, own in states.items()}


def headline(results: Results) -> str:
    counts = Counter(cell_states(results).values())
    verdict = "PASSED" if set(counts) == {State.PASSED} else "FAILED"
    others = "".join(f", {counts[s]} {s}" for s in State if counts[s] and s != State.PASSED)
    return f"{verdict}: {counts[State.PASSED]} of {counts.total()} cells passed{others}"


def render(results: Results) -> str:
    comparisons = {scenario: compare(by_cell) for scenario, by_cell in results.items()}
    titles = _version_titles(results)
    overview = {cell: _state(state) for cell, state in cell_states(results).items()}
    summaries = (
        tag("li", tag("a", scenario, href=f"#{scenario}"), f": {_summary(comparison)}")
        for scenario, comparison in comparisons.items()
    )
    head = tag(
        "head",
        Html('<meta charset="utf-8"><meta name="viewport" content="width=device-width">'),
        tag("title", f"oomfuzz matrix. {headline(results)}"),
        tag("style", Html(Path(__file__).with_name("page.css").read_text())),
    )
    body = tag(
        "body",
        tag("p", "oomfuzz matrix", class_="quiet"),
        tag("h1", headline(results)),
        _grid(overview, titles),
        tag("ul", *summaries),
        *_problems(results),
        *(_scenario(name, results[name], comparisons[name], titles) for name in results),
    )
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"


def _version_titles(results: Results) -> dict[str, str]:
    seen: dict[str, set[str]] = defaultdict(set)
    for by_cell in results.values():
        for cell, result in by_cell.items():
            seen[cell.torch].add(result.torch)
    return {
        version: f"PyTorch {version} ({', '.join(sorted(actual - {''})) or 'no result'})"
        for version, actual in seen.items()
    }


def _state(state: State, prefix: str = "") -> Html:
    return tag("td", f"{prefix}{MARKS[state]} {state}", class_=state)


def _cells(count: int) -> str:
    return "1 cell" if count == 1 else f"{count} cells"


def _table(heads: list[Html], rows: Iterable[Html], kind: str) -> Html:
    table = tag("table", tag("thead", *heads), tag("tbody", *rows), class_=kind)
    return tag("div", table, class_="wide")


def _row(title: str, *cells: Html) -> Html:
    return tag("tr", tag("th", title, scope="row"), *cells)


def _grid(shown: dict[Cell, Html], titles: dict[str, str]) -> Html:
    gpus = dict.fromkeys(cell.gpu for cell in shown)
    allocators = dict.fromkeys(cell.allocator for cell in shown)
    columns = [(version, allocator) for version in titles for allocator in allocators]
    versions = (tag("th", title, colspan=len(allocators)) for title in titles.values())
    heads = [
        tag("tr", tag("th", "GPU", rowspan=2), *versions),
        tag("tr", *(tag("th", mode.replace("_", " "), scope="col") for _, mode in columns)),
    ]
    rows = (_row(gpu, *(shown[Cell(v, gpu, mode)] for v, mode in columns)) for gpu in gpus)
    return _table(heads, rows, "grid")


def _summary(comparison: Comparison) -> str:
    if not comparison.variants:
        return "no cell has a result"
    if not comparison.differing:
        return f"no difference in {_cells(len(comparison.variants[0].cells))} with a result"
    axes = dict.fromkeys(axis for own in comparison.differing.values() for axis in own)
    return f"{len(comparison.variants)} variants" + (f", by {' and '.join(axes)}" if axes else "")


def _problems(results: Results) -> list[Html]:
    # A failed installation or a lost job gives many runs one and the same problem.
    groups: dict[tuple[State, str, str], dict[Cell, list[str]]] = {}
    for scenario, by_cell in results.items():
        for cell, result in by_cell.items():
            if result.state != State.PASSED:
                group = groups.setdefault((result.state, result.reason, result.log), {})
                group.setdefault(cell, []).append(scenario)
    entries = []
    for (state, reason, log), cells in groups.items():
        lines = [f"{cell.name} ({', '.join(scenarios)})" for cell, scenarios in cells.items()]
        where = lines[0] if len(lines) == 1 else _cells(len(lines))
        mark = tag("span", f"{MARKS[state]} {state}", class_=state)
        entries.append(
            tag(
                "details",
                tag("summary", mark, f" {where}: {reason}"),
                tag("ul", *(tag("li", line) for line in lines)) if len(lines) > 1 else "",
                tag("pre", log) if log else "",
            )
        )
    return [tag("h2", "What did not pass"), *entries] if entries else []


def _scenario(
    name: str, results: dict[Cell, Result], comparison: Comparison, titles: dict[str, str]
) -> Html:
    parts = [tag("h2", f"{name}: {_summary(comparison)}")]
    if comparison.differing:
        shown = {cell: _state(result.state) for cell, result in results.items()}
        for place, variant in enumerate(comparison.variants):
            for cell in variant.cells:
                state = results[cell].state
                shown[cell] = (
                    tag("td", variant.name, class_="differs" if place else "")
                    if state == State.PASSED
                    else _state(state, f"{variant.name} ")
                )
        parts += [_grid(shown, titles), _differences(comparison)]
    if comparison.shared:
        rows = (_row(fact, tag("td", value)) for fact, value in comparison.shared.items())
        parts.append(tag("details", tag("summary", "What they share"), _table([], rows, "facts")))
    return tag("section", *parts, id=name)


def _differences(comparison: Comparison) -> Html:
    titles = ["what differs", "varies with"]
    titles += [f"{each.name} ({_cells(len(each.cells))})" for each in comparison.variants]
    rows = []
    for fact, axes in comparison.differing.items():
        values = [variant.facts[fact] for variant in comparison.variants]
        cells = (tag("td", v, class_="" if v == values[0] else "differs") for v in values)
        rows.append(_row(fact, tag("td", ", ".join(axes) or "unclear"), *cells))
    return _table([tag("tr", *(tag("th", t, scope="col") for t in titles))], rows, "facts")

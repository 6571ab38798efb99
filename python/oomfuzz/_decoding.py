"""Builds the objects of `oomfuzz.report` from a report that the command has written or accepted."""

import dataclasses
import functools
import types
import typing
from collections.abc import Callable
from typing import Any, TypeVar

from oomfuzz.report import Finding, Point, Report, Run, Trial

T = TypeVar("T")
Decode = Callable[[Any], Any]


def _decoder(hint: Any) -> Decode:
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return functools.partial(_build, hint)
    origin = typing.get_origin(hint)
    if origin not in (tuple, types.UnionType, typing.Union):
        return lambda value: value
    inner = _decoder(typing.get_args(hint)[0])
    if origin is tuple:
        return lambda items: tuple(map(inner, items))
    return lambda value: None if value is None else inner(value)


@functools.cache
def _members(kind: type) -> list[tuple[str, Decode, bool]]:
    """The name of each, its decoder, and whether it may be None."""
    return [
        (name, _decoder(hint), types.NoneType in typing.get_args(hint))
        for name, hint in typing.get_type_hints(kind).items()
    ]


def _build(kind: type[T], json: dict[str, Any], /, **given: object) -> T:
    """As in the command, unknown keys are ignored, and a null may be left out."""
    for name, decode, nullable in _members(typing.cast(type, kind)):
        if name not in given and (nullable or name in json):
            given[name] = decode(json.get(name))
    return kind(**given)


def _by_run(items: list[T], json: list[dict[str, Any]], runs: int) -> list[tuple[T, ...]]:
    groups: list[list[T]] = [[] for _ in range(runs)]
    for item, entry in zip(items, json, strict=True):
        groups[entry["run"]].append(item)
    return [tuple(group) for group in groups]


def decode_report(json: dict[str, Any], status: int, text: str) -> Report:
    count = len(json["runs"])
    points = [_build(Point, each) for each in json["points"]]
    trials = [_build(Trial, each) for each in json["trials"]]
    trials_of = _by_run(trials, json["trials"], count)
    findings = [
        _build(Finding, each, trials=tuple(trials_of[each["run"]][i] for i in each["trials"]))
        for each in json["findings"]
    ]
    points_of = _by_run(points, json["points"], count)
    findings_of = _by_run(findings, json["findings"], count)
    runs = [
        _build(Run, each, points=points_of[i], trials=trials_of[i], findings=findings_of[i])
        for i, each in enumerate(json["runs"])
    ]
    return _build(
        Report,
        json,
        status=status,
        text=text,
        runs=tuple(runs),
        points=tuple(points),
        trials=tuple(trials),
        findings=tuple(findings),
    )

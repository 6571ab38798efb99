"""The command's flags as keyword arguments. docs/command.md says what each does."""

import difflib
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, TypedDict

from oomfuzz.report import (
    Activity,
    Allocator,
    Device,
    ErrorShape,
    Fault,
    Hog,
    Phase,
    Thread,
    Values,
)

PathLike = str | os.PathLike[str]
Size = int | str  # bytes, or with a unit: "8GiB"
Numbers = int | str | Sequence[int | str]  # 3, "3-5", range(3, 6) or [3, 5]


class Options(TypedDict, total=False):
    """A sequence repeats its flag, and None leaves it out. `make options` writes these."""

    device: Device | Literal["auto"] | None
    gpus: int | None
    gpu: str | None
    values: Values | None
    allocator: Allocator | None
    capacity: Size | None
    reserve: Size | None
    neighbour: Size | None
    context: Size | None

    process: str | None
    test: str | None
    nth: Numbers | None
    site: str | Sequence[str] | None
    occurrence: Numbers | None
    phase: Phase | Sequence[Phase] | None
    activity: Activity | Sequence[Activity] | None
    thread: Thread | Sequence[Thread] | None
    module: str | Sequence[str] | None
    op: str | Sequence[str] | None
    step: Numbers | None
    micro_batch: Numbers | None
    handler: str | Sequence[str] | None
    min_bytes: Size | None
    all: bool
    sample: int | None
    seed: int | None
    per_phase: int | None
    per_handler: int | None
    steps: int | Literal["all"] | None
    dry_run: bool

    fault: Fault | Literal["auto"] | None
    hog: Hog | None
    error: ErrorShape | Literal["all"] | Sequence[ErrorShape] | None
    tool: PathLike | Sequence[PathLike] | None
    check: PathLike | None
    strict: bool
    require_judged: bool
    baseline: PathLike | None
    write_baseline: PathLike | None

    jobs: int | None
    timeout: float | None
    budget: float | None
    isolation: Literal["fork", "start", "process"] | None
    compile: Literal["keep", "eager"] | None
    directory: PathLike | None
    sandbox: Literal["auto", "overlay", "copy"] | None
    writable: PathLike | Sequence[PathLike] | None
    nproc_per_node: int | Literal["gpu"] | None
    rank: int | None
    shard: str | tuple[int, int] | None
    resume: PathLike | None

    json: PathLike | None
    junit: PathLike | None
    html: PathLike | None


_SWITCHES = {name for name, hint in Options.__annotations__.items() if hint is bool}


def word(value: object) -> str:
    return os.fsdecode(value) if isinstance(value, bytes | os.PathLike) else str(value)


def _values(name: str, value: object) -> list[str]:
    if name == "shard" and isinstance(value, tuple):
        return ["/".join(map(str, value))]
    if isinstance(value, range) and value and value.step == 1:
        return [f"{value[0]}-{value[-1]}"]
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        return [word(value)]
    # With no flag at all, a selector of nothing would select everything.
    if not (words := [word(each) for each in value]) and name not in ("tool", "writable"):
        raise ValueError(f"{name}= is empty; give it a value, or None to leave it out")
    return words


def flags(options: Mapping[str, object]) -> list[str]:
    """Raises TypeError for an unknown name. The command judges the values."""
    words = []
    for name, value in options.items():
        if name not in Options.__annotations__:
            close = difflib.get_close_matches(name, Options.__annotations__, n=1)
            hint = f"did you mean {close[0]}=?" if close else "see oomfuzz.options.Options"
            raise TypeError(f"oomfuzz has no option {name}=; {hint}")
        flag = "--" + name.replace("_", "-")
        if name in _SWITCHES:
            words += [flag] if value else []
        elif value is not None:
            for each in _values(name, value):
                words += [flag, each]
    return words

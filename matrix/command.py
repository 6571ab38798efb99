"""The command line of scripts/matrix."""

import argparse
import json
import re
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path

from matrix import page
from matrix.cells import (
    ALLOCATORS,
    ARCHITECTURES,
    REAL,
    SCENARIOS,
    SOURCE,
    VERSIONS,
    Cell,
    jobs,
)
from matrix.environments import InstallError, install
from matrix.results import Run, State

ACTIONS = """\
Sweeps scenarios across GPUs, PyTorch versions and allocator modes, and compares the results.

  all    run the cells, then make the page (the default)
  run    run the cells, installing oomfuzz for each PyTorch version first
  page   make FOLDER/index.html from the cells in FOLDER
  list   print the cells
  jobs   print the cells as a matrix of GitHub Actions jobs

The exit status is 1 unless every cell passed. A LIST has commas."""
LABEL = r"\w[\w.-]*"


def list_of(pattern: str, expected: str, empty: bool = False) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        words = text.replace(",", " ").split()
        for word in words if words or empty else [text]:
            if not re.fullmatch(pattern, word):
                raise argparse.ArgumentTypeError(f"'{word}': expected {expected}")
        return list(dict.fromkeys(words))

    return parse


def existing_command(text: str) -> tuple[str, Path]:
    version, _, name = text.partition("=")
    if not (found := shutil.which(name)):
        raise argparse.ArgumentTypeError(f"'{text}': expected VERSION=PATH of an oomfuzz command")
    return version, Path(found).absolute()


def folder(text: str) -> Path:
    return Path(text).absolute()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=ACTIONS, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("action", nargs="?", default="all", choices=["all", "run", "page", "list", "jobs"])

    def axis(flag: str, default: tuple[str, ...], patterns: list[str], expected: str) -> None:
        parse = list_of("|".join(patterns), expected)
        text = f"{expected} (default: {', '.join(default)})"
        add(flag, metavar="LIST", type=parse, default=list(default), help=text)

    scenarios = [file.stem for file in (SOURCE / "scenarios").glob("*.json")]
    versions = [r"\d+\.\d+(\.\d+)?", "pinned", "newest"]
    axis("--torch", VERSIONS, versions, "a version, pinned or newest")
    axis("--gpu", ARCHITECTURES, [*ARCHITECTURES, REAL + LABEL], "sm_75 to sm_100, or cuda:LABEL")
    axis("--allocator", ALLOCATORS, list(ALLOCATORS), "a mode of PyTorch's allocator")
    axis("--scenario", SCENARIOS, scenarios, "a scenario from oomfuzz list")
    add(
        "--cards",
        metavar="LIST",
        type=list_of(LABEL, "a runner's label", empty=True),
        default=[],
        help="adds cuda:LABEL to the GPUs for each label",
    )
    add(
        "--command",
        metavar="VERSION=PATH",
        type=existing_command,
        action="append",
        default=[],
        help="use this oomfuzz for that version, and install none; repeats",
    )
    for flag, name in ("--out", "results"), ("--environments", "environments"):
        default = f"build-matrix/{name}"
        add(flag, metavar="FOLDER", type=folder, default=SOURCE / default, help=f"({default})")
    add("--python", default=sys.executable, help="the interpreter for a new environment")

    arguments = parser.parse_args()
    for version, _ in arguments.command:
        if version not in arguments.torch:
            parser.error(f"--command: '{version}' is not among {', '.join(arguments.torch)}")
    return arguments


def run_version(version: str, runs: list[Run], arguments: argparse.Namespace) -> None:
    log = arguments.out / f"install-{version}.log"
    command = dict(arguments.command).get(version)
    if not command:
        print(f"Installing oomfuzz for PyTorch {version}; see {log}", flush=True)
        try:
            command = install(version, arguments.environments / version, arguments.python, log)
        except InstallError as error:
            output = log.read_text(errors="replace")
            print(f"{output[-2000:]}PyTorch {version}: {error}", file=sys.stderr)
            for run in runs:
                run.give_up(str(error), output)
            return
    for run in runs:
        start = time.monotonic()
        run.execute(command)
        result = run.result()
        seconds = time.monotonic() - start
        line = f"{result.state:7} {run.cell.name} {run.scenario} ({seconds:.0f} s) {result.reason}"
        print(line.rstrip(), flush=True)


def perform(arguments: argparse.Namespace) -> int:
    gpus = dict.fromkeys([*arguments.gpu, *(REAL + label for label in arguments.cards)])
    cells = [Cell(t, gpu, a) for t in arguments.torch for gpu in gpus for a in arguments.allocator]
    if arguments.action == "list":
        print(*(cell.name for cell in cells), sep="\n")
        return 0
    if arguments.action == "jobs":
        print(json.dumps({"include": jobs(cells)}))
        return 0

    arguments.out.mkdir(parents=True, exist_ok=True)
    index = arguments.out / "index.html"
    runs = [Run(arguments.out, cell, name) for cell in cells for name in arguments.scenario]
    if arguments.action != "page":
        # All at the start, so that an interrupted matrix leaves no old pass behind.
        index.unlink(missing_ok=True)
        for run in runs:
            run.forget()
        for version in arguments.torch:
            run_version(version, [run for run in runs if run.cell.torch == version], arguments)

    results: page.Results = {name: {} for name in arguments.scenario}
    for run in runs:
        results[run.scenario][run.cell] = run.result()
    print(page.headline(results))
    if arguments.action != "run":
        index.write_text(page.render(results), encoding="utf-8", errors="replace")
        print(f"The page is {index}")
    return int(set(page.cell_states(results).values()) != {State.PASSED})


def main() -> int:
    try:
        return perform(parse_arguments())
    except OSError as error:
        print(f"matrix: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130

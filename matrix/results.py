"""Runs a scenario in a cell, and reads back what it showed.

A cell's folder holds, for each scenario, its report (NAME.json), its output (NAME.log) and, written
last, how it ended (NAME.exit). Without that last file the run counts as missing.
"""

import hashlib
import json
import subprocess
from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from matrix.cells import Cell, is_version

LOG_TAIL = 4000


class State(StrEnum):
    """From best to worst."""

    PASSED = "passed"
    FAILED = "failed"
    BROKEN = "broken"
    MISSING = "missing"


@dataclass(frozen=True)
class Result:
    """`facts` is what cells are compared by. It is empty unless the sweep reached a verdict."""

    state: State
    reason: str = ""
    log: str = ""
    torch: str = ""
    facts: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Run:
    out: Path
    cell: Cell
    scenario: str

    def file(self, kind: str) -> Path:
        return self.out / "cells" / self.cell.name / f"{self.scenario}.{kind}"

    def forget(self) -> None:
        self.file("exit").parent.mkdir(parents=True, exist_ok=True)
        for kind in "exit", "json", "json.journal", "log":
            self.file(kind).unlink(missing_ok=True)

    def execute(self, command: Path) -> None:
        options = [*self.cell.options(), "--scenario", self.scenario]
        try:
            with self.file("log").open("w") as log:
                done = subprocess.run(
                    [command, "--json", self.file("json"), *options], stdout=log, stderr=log
                )
        except OSError as error:
            self.give_up(f"the command did not start: {error}", "")
        else:
            self.file("exit").write_text(json.dumps({"status": done.returncode}))

    def give_up(self, problem: str, log: str) -> None:
        self.file("log").write_text(log)
        self.file("exit").write_text(json.dumps({"problem": problem}))

    def result(self) -> Result:
        if not self.file("exit").exists():
            return Result(State.MISSING, "it did not run, or did not finish")
        log = self.file("log").read_text(errors="replace") if self.file("log").exists() else ""
        log = log[-LOG_TAIL:]
        try:
            ending = json.loads(self.file("exit").read_bytes())
            if "problem" in ending:
                return Result(State.BROKEN, ending["problem"], log)
            status = ending["status"]
            if status not in (0, 1):
                how = f"was killed by signal {-status}" if status < 0 else f"exited with {status}"
                return Result(State.BROKEN, f"oomfuzz {how}", log)
            report = json.loads(self.file("json").read_bytes())
            if doubt := self._doubt(report):
                return Result(State.BROKEN, doubt, log)
            facts = {"exit status": str(status), **facts_of(report)}
        except (OSError, ValueError, LookupError, TypeError) as error:
            return Result(State.BROKEN, f"its results cannot be read: {error!r}", log)
        if status == 1:
            reason = "a new error, or a known one that has gone"
            return Result(State.FAILED, reason, log, report["torch"], facts)
        return Result(State.PASSED, torch=report["torch"], facts=facts)

    def _doubt(self, report: Any) -> str | None:
        """Why the report cannot stand for this cell."""
        if not report["complete"]:
            return "its report is incomplete"
        run = report["runs"][0]
        wanted = self.scenario, self.cell.device, self.cell.allocator
        actual = run["scenario"], run["device"], run["allocator"]
        if actual != wanted:
            return f"its report is of another run: {', '.join(map(str, actual))}"
        if not is_version(self.cell.torch, report["torch"]):
            return f"it ran with PyTorch {report['torch']}, not {self.cell.torch}"
        return None


def facts_of(report: Any) -> dict[str, str]:
    sizes = [point["bytes"] for point in report["points"]]
    fired = [trial for trial in report["trials"] if trial["fired"]]
    counts = Counter({"allocations": len(sizes), "bytes requested": sum(sizes)})
    counts["faults fired"] = len(fired)
    for handler in report["runs"][0].get("handlers", ()):  # the first release listed none
        counts[f"handlers: {handler['status']}"] += 1
    for trial in fired:
        counts[f"outcome: {trial['outcome']}"] += 1
        if trial["fault"] == "none":
            counts["ran out by itself at allocation"] = trial["nth"] or 0
        if attribution := trial["attribution"]:
            counts[f"verdict of {trial['tool']}: {attribution['verdict']}"] += 1
    for finding in report["findings"]:
        age = "known" if finding["known"] else "new"
        identity = [finding[key] for key in ("kind", "tool", "cause", "phase", "handler")]
        name = ", ".join(filter(None, identity))
        counts[f"{age} {finding['severity']}: {name}"] += finding["count"]
    counts["known findings that have gone"] = len(report["runs"][0]["gone"])
    digest = hashlib.sha256(repr(sizes).encode()).hexdigest()[:8]
    return {"order of sizes (hash)": digest} | {name: f"{n:,}" for name, n in counts.items()}

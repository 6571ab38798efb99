"""Sweeps real libraries, runs each bug's reproducer, and writes the table in docs/libraries.md.

Each folder of libraries/ has one package's drivers, reproducers, pinned requirements, baseline and
library.toml. There a bug's `finding` is the kind of error that shows it, or of note if `as_note` is
set, and `also` lists other kinds that it causes. The exit status is 1 if a sweep differs from its
baseline, if an error has no confirmed bug, or if a reproducer no longer fails.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
LIBRARIES = ROOT / "libraries"
PAGE = ROOT / "docs/libraries.md"
ENVIRONMENTS = ROOT / "build/libraries"
COMMAND = os.environ.get("OOMFUZZ_COMMAND", str(ROOT / "build/bin/oomfuzz"))
HEADING = (
    "| package | version | handler | verdict | bug | reproducer |\n|---|---|---|---|---|---|\n"
)


def normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


class Library:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        facts = tomllib.loads((folder / "library.toml").read_text())
        self.package: str = facts["package"]
        self.sweeps: list[dict[str, Any]] = facts["sweeps"]
        self.bugs: list[dict[str, Any]] = facts.get("bugs", [])
        pins = re.findall(r"^(\S+)==(\S+)", (folder / "requirements.txt").read_text(), re.M)
        self.version = {normalised(name): pin for name, pin in pins}[normalised(self.package)]
        self.problems: list[str] = []
        self._home = ENVIRONMENTS / folder.name

    def install(self) -> None:
        uv = Path(sys.executable).with_name("uv")
        if not self._home.exists():
            subprocess.run([uv, "venv", "-q", "--python", sys.executable, self._home], check=True)
        pins = ["-r", str(LIBRARIES / "torch.txt"), "-r", str(self.folder / "requirements.txt")]
        install = ["pip", "install", "-q", "--no-deps", "--python", str(self._home), *pins]
        subprocess.run([uv, *install], check=True)

    def _run(self, *words: str | Path, folder: str | Path) -> subprocess.CompletedProcess[str]:
        active = {"VIRTUAL_ENV": str(self._home), "PATH": f"{self._home}/bin:{os.environ['PATH']}"}
        return subprocess.run(
            words, cwd=folder, env=os.environ | active, capture_output=True, text=True
        )

    def confirm(self) -> None:
        """A reproducer asserts what is right, and so fails for as long as its bug is there."""
        for name in dict.fromkeys(bug["reproducer"] for bug in self.bugs):
            with TemporaryDirectory() as folder:
                done = self._run(self._home / "bin/python", self.folder / name, folder=folder)
            if not re.search("^AssertionError", done.stderr, re.M):
                self.problems.append(f"{name} does not show its bug:\n{done.stderr[-2000:]}")

    def sweep(self, driver: str, records: bool) -> str:
        """Returns the verdict that it has with no baseline."""
        report = self._home / f"{driver}.json"
        report.unlink(missing_ok=True)
        baseline = self.folder / "baseline.json"
        known = ["--write-baseline" if records else "--baseline", str(baseline)]
        done = self._run(COMMAND, "--json", report, *known, driver, folder=self.folder)
        report.with_suffix(".txt").write_text(done.stdout + done.stderr)
        if done.returncode != 0:
            self.problems.append(
                f"{driver} exits with {done.returncode}:\n{done.stdout}{done.stderr}"
            )
        if not report.exists():
            return "not run"
        result = json.loads(report.read_text())
        found = {each["kind"] for each in result["findings"] if each["severity"] == "error"}
        noted = {each["kind"] for each in result["findings"]}
        claimed = set()
        for bug in (it for it in self.bugs if it["driver"] == driver and "finding" in it):
            claimed |= {bug["finding"], *bug.get("also", ())}
            if bug["finding"] not in (noted if bug.get("as_note") else found):
                self.problems.append(f"{driver}: the sweep does not find {bug['finding']}")
        self.problems += [f"{driver}: no confirmed bug explains {it}" for it in found - claimed]
        return "failed" if found else str(result["verdict"])

    def rows(self, records: bool) -> list[str]:
        rows = []
        for sweep in self.sweeps:
            driver = sweep["driver"]
            start = f"| {self.package} | {self.version} | {self._link(sweep['handler'], driver)} "
            start += f"| {self.sweep(driver, records)} |"
            bugs = [bug for bug in self.bugs if bug["driver"] == driver]
            for bug in bugs:
                unseen = "" if "finding" in bug else " **The sweep does not find it.**"
                unseen += " The sweep gives only a note." if bug.get("as_note") else ""
                script = self._link(bug["reproducer"], bug["reproducer"])
                rows.append(
                    f"{start} {bug['effect'].capitalize()}. {bug['what']}{unseen} | {script} |\n"
                )
            rows += [] if bugs else [f"{start} | |\n"]
        return rows

    def _link(self, text: str, file: str) -> str:
        return f"[`{text}`](../libraries/{self.folder.name}/{file})"


def summary(libraries: list[Library]) -> str:
    bugs = [bug for library in libraries for bug in library.bugs]
    bugs = [bug for bug in bugs if bug["effect"] != "missed error"]
    found = [bug for bug in bugs if "finding" in bug]
    wrong = sum(bug["effect"].startswith("wrong") for bug in found)
    return (
        f"The {len(libraries)} packages have {len(bugs)} confirmed bugs. The sweeps find "
        f"{len(found)}, of which {wrong} are wrong results or wrong state. The first sweep of each "
        f"package, cut off after 400 seconds and before oomfuzz had been mended for any, found "
        f"{sum(bug['first_sweep'] for bug in bugs)}.\n"
    )


def main() -> int:
    folders = sorted(each.parent for each in LIBRARIES.glob("*/library.toml"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="folders to sweep; the others keep their rows")
    parser.add_argument("--record", action="store_true", help="write the baselines anew")
    asked = parser.parse_args()
    if unknown := set(asked.names) - {each.name for each in folders}:
        parser.error(f"there is no folder libraries/{min(unknown)}")
    libraries = [Library(each) for each in folders]
    for library in libraries:
        if asked.names and library.folder.name not in asked.names:
            continue
        library.install()
        library.confirm()
        rows = library.rows(asked.record)
        print(
            f"{library.package}: {'DIFFERS' if library.problems else 'as expected'}",
            *library.problems,
            sep="\n  ",
            flush=True,
        )
        words, _, table = PAGE.read_text().partition(HEADING)
        rows += [
            it
            for it in table.splitlines(keepends=True)
            if not it.startswith(f"| {library.package} |")
        ]
        rows.sort(key=lambda row: row.split("|")[1].lower())
        words = re.sub(r"(?m)^The \d+ packages have .*\n", summary(libraries), words)
        PAGE.write_text(words + HEADING + "".join(rows))
    return int(any(library.problems for library in libraries))


if __name__ == "__main__":
    sys.exit(main())

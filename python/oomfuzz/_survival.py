"""Whether a sweep shows that a program survives every OOM, and if not, why.

This is stricter than the exit status, to which an OOM that propagates is no finding.
"""

import os
import shlex
import shutil
from collections import Counter
from collections.abc import Mapping, Sequence

from oomfuzz._installation import command
from oomfuzz.options import Options, flags
from oomfuzz.report import Report, Run, Trial

_PLACES_SHOWN = 8
# The options that decide what happens in one trial.
_REPLAYED = (
    *("gpus", "gpu", "values", "allocator", "capacity", "reserve", "neighbour", "steps", "fault"),
    *("timeout", "isolation", "writable", "nproc_per_node", "rank"),
)


def _command_name() -> str:
    program = command().absolute()
    if program.parent.name == "libexec":  # a wheel's, which needs its launcher
        program = program.parents[1] / "bin/oomfuzz"
    found = shutil.which("oomfuzz")
    is_on_path = found and os.path.realpath(found) == os.path.realpath(program)
    return "oomfuzz" if is_on_path else str(program)


def _replay(run: Run, trial: Trial, options: Mapping[str, object]) -> str:
    chosen = {"device": run.device} | {name: options.get(name) for name in _REPLAYED}
    if run.device == "cpu":
        chosen["gpus"] = None
    if options.get("step") is not None and options.get("steps") is None:
        chosen["steps"] = max(run.steps, 1)
    if options.get("error") is not None:
        chosen["error"] = trial.error_shape
    chosen |= {"site": trial.site, "occurrence": trial.occurrence}
    chosen["directory"] = os.path.abspath(str(options.get("directory") or "."))
    return f"{shlex.join([_command_name(), *flags(chosen)])} {run.program}"


def _place(trial: Trial) -> str:
    if trial.truth is None:
        return "no allocation"
    place = f"{trial.truth.phase} at {trial.truth.source or 'no line of the program'}"
    if trial.handler and trial.outcome == "raised":
        place += f"; the handler at {trial.handler.clause} gave up"
    return place


def _places(run: Run, trials: Sequence[Trial], options: Options) -> str:
    counts = Counter(map(_place, trials))
    lines = [f"  {count:>4} in {place}" for place, count in list(counts.items())[:_PLACES_SHOWN]]
    if len(counts) > _PLACES_SHOWN:
        lines.append(f"       and in {len(counts) - _PLACES_SHOWN} more places")
    return "\n".join([*lines, "  Replay the first:", f"    {_replay(run, trials[0], options)}"])


def _escapes(trial: Trial) -> bool:
    # While memory stays short, giving up is all that a handler can do.
    may_give_up = trial.handler is not None and trial.fault in ("persistent", "pressure")
    return trial.outcome == "raised" and not may_give_up


def objections(report: Report, options: Options, allow_propagation: bool) -> list[str]:
    """One paragraph each. The findings themselves are in the report's text."""
    (run,) = report.runs
    planned = [trial for trial in run.trials if trial.round == 0]
    fired = [trial for trial in planned if trial.fired]
    missed = [trial for trial in planned if not trial.fired]
    escaped = [trial for trial in fired if _escapes(trial)]
    if not fired:
        return ["Nothing was tested: no fault fired."]
    found = []
    if not report.passed:
        new = [each for each in report.findings if each.severity == "error" and not each.known]
        kinds = ", ".join(dict.fromkeys(each.kind for each in new))
        found.append(f"oomfuzz found: {kinds}." if new else "A known finding has gone.")
    if missed:
        found.append(
            f"The fault did not fire in {len(missed)} of {len(planned)} trials, so these points "
            f"are untested:\n{_places(run, missed, options)}\n"
            "  Make the program allocate the same way in every run, or select other points."
        )
    is_handled = any(trial.handler and not _escapes(trial) for trial in fired)
    if escaped and not (allow_propagation and is_handled):
        advice = (
            "allow_propagation=True still needs one trial that a handler survives."
            if allow_propagation
            else "Handle it there, select the points that must survive with phase= or module=, "
            "or pass allow_propagation=True."
        )
        found.append(
            f"The OOM propagates out of the program in {len(escaped)} of {len(planned)} trials:\n"
            f"{_places(run, escaped, options)}\n  {advice}"
        )
    elif not is_handled:
        found.append(f"No handler dealt with the OOM in any of the {len(fired)} trials.")
    return found

"""Whether a sweep shows that a program survives every OOM, and if not, why.

This is stricter than the exit status, to which an OOM that propagates is no finding.
"""

from collections import Counter
from collections.abc import Sequence

from oomfuzz.report import Report, Run, Trial

_PLACES_SHOWN = 8


def _replay(run: Run, trial: Trial) -> str:
    if run.invocation is None:
        return "(this report does not say how it was made)"
    fault = "" if trial.fault == "once" else f" --fault {trial.fault}"
    error = f" --error {trial.error_shape}" if run.invocation.names_error else ""
    point = f" --site {trial.site} --occurrence {trial.occurrence}" if trial.site else ""
    return f"{run.invocation.head}{fault}{error}{point} {run.invocation.tail}"


def _place(trial: Trial) -> str:
    if trial.truth is None:
        return "no allocation"
    place = f"{trial.truth.phase} at {trial.truth.source or 'no line of the program'}"
    if trial.outcome == "other_error" and trial.error:
        place += f"; it ended in {trial.error.type}"
    elif trial.handler and trial.outcome == "raised":
        place += f"; the handler at {trial.handler.clause} gave up"
    return place


def _places(run: Run, trials: Sequence[Trial]) -> str:
    counts = Counter(map(_place, trials))
    lines = [f"  {count:>4} in {place}" for place, count in list(counts.items())[:_PLACES_SHOWN]]
    if len(counts) > _PLACES_SHOWN:
        lines.append(f"       and in {len(counts) - _PLACES_SHOWN} more places")
    return "\n".join([*lines, "  Replay the first:", f"    {_replay(run, trials[0])}"])


def _escapes(trial: Trial, reported: set[int | None]) -> bool:
    """`reported` has the points of the errors that the report deals with itself."""
    # While memory stays short, giving up is all that a handler can do.
    may_give_up = trial.handler is not None and trial.fault in ("persistent", "pressure")
    dies_later = trial.outcome == "other_error" and trial.nth not in reported
    return (trial.outcome == "raised" or dies_later) and not may_give_up


def _objections_to(run: Run, allow_propagation: bool) -> list[str]:
    planned = [trial for trial in run.trials if trial.round == 0]
    fired = [trial for trial in planned if trial.fired]
    missed = [trial for trial in planned if not trial.fired]
    errors = [finding for finding in run.findings if finding.severity == "error"]
    reported = {trial.nth for finding in errors for trial in finding.trials}
    escaped = [trial for trial in fired if _escapes(trial, reported)]
    if not fired:
        return ["Nothing was tested: no fault fired."]
    found = []
    if missed:
        found.append(
            f"The fault did not fire in {len(missed)} of {len(planned)} trials, so these points "
            f"are untested:\n{_places(run, missed)}\n"
            "  Make the program allocate the same way in every run, or select other points."
        )
    is_handled = any(trial.handler and not _escapes(trial, reported) for trial in fired)
    if escaped and not (allow_propagation and is_handled):
        advice = (
            "allow_propagation=True still needs one trial that a handler survives."
            if allow_propagation
            else "Handle it there, select the points that must survive with phase= or module=, "
            "or pass allow_propagation=True."
        )
        found.append(
            f"The OOM propagates out of the program in {len(escaped)} of {len(planned)} trials:\n"
            f"{_places(run, escaped)}\n  {advice}"
        )
    elif not is_handled:
        found.append(f"No handler dealt with the OOM in any of the {len(fired)} trials.")
    return found


def objections(report: Report, allow_propagation: bool) -> list[str]:
    """One paragraph each. The findings themselves are in the report's text."""
    found = []
    if not report.passed:
        new = [each for each in report.findings if each.severity == "error" and not each.known]
        kinds = ", ".join(dict.fromkeys(each.kind for each in new))
        found.append(f"oomfuzz found: {kinds}." if new else "A known finding has gone.")
    return found + [each for run in report.runs for each in _objections_to(run, allow_propagation)]


def reservations(report: Report) -> list[str]:
    """What a pass does not show."""
    return [
        f"oomfuzz could not compare the state of {run.unjudged} trials that recovered. "
        + " ".join(run.notes)
        for run in report.runs
        if run.unjudged
    ]

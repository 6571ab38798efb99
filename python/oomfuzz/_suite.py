"""`pytest --oomfuzz`: runs each test as usual, and sweeps it if it has entered a handler."""

import os
import re
import shlex
import sys
from collections.abc import Generator

import pytest
from _pytest.runner import runtestprotocol
from oomfuzz_agent.command.tests import HandlerFinder

from oomfuzz._installation import command
from oomfuzz._suite_summary import Summary, Swept, not_swept, summarise
from oomfuzz._test_sweeps import id_of, jobs_for, pytest_command, report_file
from oomfuzz.options import Options, flags
from oomfuzz.report import Device
from oomfuzz.sweeping import InputError, NothingTested, sweep_words

_ON_DEVICE = "OOMFUZZ_GOES_ON"  # see model/formats/last_words.h
_FOUND = pytest.StashKey[str | None]()


def move_to_device(config: pytest.Config) -> None:
    """Starts pytest again under `oomfuzz exec`, since a device needs its preloads."""
    # A program that calls pytest.main() is not ours to start again.
    if _ON_DEVICE in os.environ or list(config.invocation_params.args) != sys.argv[1:]:
        return
    asked = config.known_args_namespace
    words = flags({"device": asked.oomfuzz_device, "gpu": asked.oomfuzz_gpu})
    if (capture := config.pluginmanager.getplugin("capturemanager")) is not None:
        capture.stop_global_capturing()
    os.execve(
        command(),
        ["oomfuzz", "exec", *words, "--", sys.executable, *sys.orig_argv[1:]],
        {**os.environ, _ON_DEVICE: "1"},
    )


def _refusal_in(report: pytest.TestReport) -> str | None:
    """What the device has refused to do, which is no fault of the test's."""
    texts = report.longreprtext, report.capstderr
    found = re.search(r"oomfuzz (vgpu: .*)", "\n".join(texts)) if report.failed else None
    return found[1] if found else None


def _device_here() -> Device:
    if "OOMFUZZ_VGPU" in os.environ:
        return "vgpu"
    return "cuda" if "liboomfuzz_shim" in os.environ.get("LD_PRELOAD", "") else "cpu"


class SuiteSweeper:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        try:
            self._words = shlex.split(config.getoption("oomfuzz_options"))
        except ValueError as error:
            raise pytest.UsageError(f"--oomfuzz-options: {error}") from None
        self._summary = Summary()

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None]:
        with HandlerFinder(_device_here()) as finder:
            yield
        item.stash[_FOUND] = finder.found

    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool:
        """The sweep comes after the teardown, when the test's ports and files are free again."""
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        reports = runtestprotocol(item, log=False, nextitem=nextitem)
        for report in reports:
            if refusal := _refusal_in(report):
                place = str(item.path), (item.location[1] or 0) + 1
                report.outcome, report.longrepr = "skipped", (*place, refusal)
                vars(report)["oomfuzz"] = not_swept(refusal)
            elif report.when == "call" and report.passed and item.stash.get(_FOUND, None):
                self._sweep(item, report)
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    def _sweep(self, item: pytest.Item, outcome: pytest.TestReport) -> None:
        # A time limit of pytest-timeout's is for the test itself.
        getattr(item.ihook, "pytest_timeout_cancel_timer", lambda item: None)(item=item)
        device: Device = _device_here() if item.stash[_FOUND] == "gpu" else "cpu"
        options: Options = {
            "test": id_of(item),
            "directory": self._config.invocation_params.dir,
            "device": device,
            "gpu": self._config.getoption("oomfuzz_gpu") if device == "vgpu" else None,
            "jobs": jobs_for(self._config),
            "json": report_file(item, 0),
        }
        swept: Swept
        try:
            report = sweep_words([*self._words, "--", *pytest_command(self._config)], options)
        except (InputError, NothingTested) as error:
            partial = getattr(error, "report", None)
            swept = not_swept(str(error))
            # With --require-judged, or if oomfuzz itself has failed.
            if partial is not None and partial.verdict != "nothing_tested":
                swept = summarise(partial)
                outcome.outcome, outcome.longrepr = "failed", partial.text
            elif partial is None and isinstance(error, NothingTested):
                outcome.outcome, outcome.longrepr = "failed", str(error)
        else:
            swept = summarise(report)
            if not report.passed:
                outcome.outcome, outcome.longrepr = "failed", report.text
        # As plain data, it gets from a worker of xdist to the summary.
        vars(outcome)["oomfuzz"] = swept
        outcome.user_properties.append(("oomfuzz", swept["verdict"]))
        item.user_properties.append(("oomfuzz", swept["verdict"]))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call":
            self._summary.add(report.nodeid, getattr(report, "oomfuzz", None))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """A run in which no sweep got as far as a fault has shown nothing."""
        is_worker = hasattr(self._config, "workerinput")
        if session.exitstatus == 0 and not is_worker and self._summary.has_only_failed_sweeps():
            session.exitstatus = pytest.ExitCode.INTERNAL_ERROR

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        terminalreporter.section("oomfuzz")
        for line in self._summary.lines(self._config.invocation_params.dir):
            terminalreporter.line(line)

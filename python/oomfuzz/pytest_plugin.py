"""The fixture `assert_survives_oom`.

Every run of pytest loads this module, so it imports the rest of oomfuzz only when a test asks.
"""

from __future__ import annotations

import re
import warnings
import zlib
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import pytest

if TYPE_CHECKING:
    from oomfuzz.options import Options
    from oomfuzz.report import Report
    from oomfuzz.sweeping import Program


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("oomfuzz", "oomfuzz (a test's own options come first)").addoption
    add("--oomfuzz-device", choices=("auto", "cuda", "vgpu", "cpu"), help="where sweeps run")
    add("--oomfuzz-gpu", metavar="PROFILE", help="the card for vgpu, such as sm_90")
    add("--oomfuzz-jobs", metavar="N", type=int, help="trials at a time")
    add("--oomfuzz-reports", metavar="FOLDER", help="keep each sweep's JSON report there")


class AssertSurvivesOom:
    """The type of the fixture."""

    def __init__(self, config: pytest.Config, test: str) -> None:
        self._config = config
        self._test = test
        self._sweeps = 0

    def __call__(
        self,
        program: Program,
        /,
        *arguments: object,
        allow_propagation: bool = False,
        **options: Unpack[Options],
    ) -> Report:
        """Takes what `oomfuzz.sweep` takes, and tries every selected allocation by default."""
        __tracebackhide__ = True
        from oomfuzz._survival import objections, reservations
        from oomfuzz.sweeping import NothingTested, sweep

        self._add_defaults(options)
        try:
            report = sweep(program, *arguments, **options)
        except NothingTested as error:
            failure = f"Nothing was tested, or not all of it.\n\n{error}"
        except (TypeError, ValueError) as error:
            failure = f"Nothing was tested: {error}"
        else:
            if not (found := objections(report, allow_propagation)):
                for text in reservations(report):
                    warnings.warn(text, stacklevel=2)
                return report
            # The command's own verdict would only confuse where it is the more lenient.
            text = report.text.rstrip().rpartition("\n")[0] if report.passed else report.text
            failure = "\n\n".join([*found, text.rstrip()])
        # Outside the `except`, or pytest would print that error as well.
        pytest.fail(failure, pytrace=False)

    def _add_defaults(self, options: Options) -> None:
        option = self._config.getoption
        options.setdefault("all", options.get("sample") is None)
        options.setdefault("device", option("oomfuzz_device"))
        options.setdefault("jobs", option("oomfuzz_jobs"))
        if options["device"] not in ("cpu", "cuda"):
            options.setdefault("gpu", option("oomfuzz_gpu"))
        if folder := option("oomfuzz_reports"):
            options.setdefault("json", self._next_report(folder))

    def _next_report(self, folder: str) -> Path:
        reports = self._config.invocation_params.dir / folder
        reports.mkdir(parents=True, exist_ok=True)
        self._sweeps += 1
        # The checksum keeps apart the tests whose names become the same.
        name = re.sub(r"[^\w.-]+", "_", self._test, flags=re.ASCII)[-150:]
        return reports / f"{name}-{zlib.crc32(ascii(self._test).encode()):08x}-{self._sweeps}.json"


@pytest.fixture
def assert_survives_oom(request: pytest.FixtureRequest) -> AssertSurvivesOom:
    """Fails unless a function or a script recovers intact from an OOM at each allocation."""
    return AssertSurvivesOom(request.config, request.node.nodeid)

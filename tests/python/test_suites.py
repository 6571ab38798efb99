"""`pytest --oomfuzz`, and tests as the programs of a sweep."""

import json
import re
import sys

import pytest
from commands import ACTIVE, errors, project
from junitparser import JUnitXml
from running import needs_vgpu, run, sweep, write

pytestmark = pytest.mark.slow

CONFTEST = """
import embedder, pytest, torch

@pytest.fixture(scope="session")
def model():
    return embedder.build()

@pytest.fixture
def rows(tmp_path):
    torch.save(torch.randn(8, 3), tmp_path / "rows.pt")
    return torch.load(tmp_path / "rows.pt")
"""

SUITE = """
import unittest, embedder, pytest, torch

def test_without_a_handler(model, rows):
    with torch.no_grad(), pytest.raises(ValueError):
        model(rows.to(model.weight.device))
        raise ValueError

@pytest.mark.parametrize("faulty", [True, False], ids=["faulty", "correct"])
def test_embed(model, rows, faulty, monkeypatch):
    monkeypatch.setattr(embedder, "work", None)
    assert len(embedder.embed(model, rows, faulty)) == 8

class TestOldStyle(unittest.TestCase):
    def test_embed_faulty(self):
        with self.subTest():
            self.assertEqual(len(embedder.work("faulty")), 8)
"""


@pytest.fixture
def folder(tmp_path):
    write(project(tmp_path) / "conftest.py", CONFTEST)
    write(tmp_path / "test_it.py", SUITE)
    return tmp_path


def pytest_in(folder, *words, status):
    return run([sys.executable, "-m", "pytest", *words], status, cwd=folder, env=ACTIVE)


@pytest.mark.parametrize("words", [[], ["-n", "2", "--oomfuzz-device", "cpu"]])
def test_the_tests_that_enter_a_handler_are_swept_where_they_stand(folder, words):
    result = pytest_in(folder, "--oomfuzz", "--junitxml", "out.xml", *words, status=1)
    cases = {case.name: case for suite in JUnitXml.fromfile(folder / "out.xml") for case in suite}
    failed = {name: case.result[0].text for name, case in cases.items() if not case.is_passed}
    assert set(failed) == {"test_embed[faulty]", "test_embed_faulty"}
    assert all("own check fails (AssertionError at test_it.py" in each for each in failed.values())
    assert re.search(r"^embedder.py:\d+ +failed +3 ", result.out, re.M), result.out
    assert "Tests: 2 failed, 1 passed, 1 left alone." in result.out

    replay = re.search("Replay: (.*)", failed["test_embed[faulty]"])[1]
    assert "secondary_error" in run(["sh", "-c", replay], 1, cwd="/", env=ACTIVE).out


@pytest.mark.parametrize(("fallback", "verdict"), [("return", "not_judged"), ("pass", "passed")])
def test_a_final_assertion_decides_only_if_it_must_run(folder, fallback, verdict):
    body = f"""
    import torch
    def test_it(model, rows):
        with torch.no_grad():
            try:
                model(rows)
            except RuntimeError:
                model(rows)
                {fallback}
        assert len(rows) == 8
    """
    write(folder / "test_it.py", body)
    words = "--device", "cpu", "--fault", "once", "--", sys.executable, "-m", "pytest"
    assert sweep(*words, cwd=folder, env=ACTIVE)["verdict"] == verdict


@needs_vgpu
def test_a_selection_is_kept_and_a_gpu_is_stood_in_for(folder):
    # As it is collected, it starts CUDA, which no fork survives.
    write(folder / "conftest.py", CONFTEST + "torch.zeros(1).cuda()")
    result = pytest_in(folder, "--oomfuzz", "-k", "correct", "--oomfuzz-reports", "kept", status=0)
    assert "Tests: 1 passed, 0 left alone." in result.out
    (report,) = (folder / "kept").iterdir()
    assert json.loads(report.read_text())["device"] == "vgpu"


@needs_vgpu
def test_what_vgpu_refuses_costs_only_its_own_test(folder):
    write(
        folder / "test_it.py",
        """
        import embedder, torch
        def test_refused():
            torch.ones(8, device="cuda").untyped_storage()._share_cuda_()
        def test_after_it():
            assert len(embedder.work("correct")) == 8
        """,
    )
    result = pytest_in(folder, "--oomfuzz", status=0)
    assert "test_refused was NOT swept: vgpu: not modelled" in result.out
    assert "1 passed, 1 skipped" in result.out


def test_a_suite_with_nothing_to_sweep_says_so(folder):
    assert "NOTHING WAS SWEPT" in pytest_in(folder, "--oomfuzz", "-k", "without", status=0).out


def test_a_test_that_fails_alone_is_not_passed(folder):
    write(
        folder / "test_it.py",
        """
        import embedder
        seen = []
        def test_first():
            seen.append(1)
        def test_second():
            assert len(embedder.work("correct")) == 8 and seen
        """,
    )
    result = pytest_in(folder, "--oomfuzz", status=pytest.ExitCode.INTERNAL_ERROR)
    assert "test_it.py::test_second was NOT swept: the program fails" in result.out


def test_a_test_fails_if_oomfuzz_crashes_in_its_sweep(folder):
    crash = write(folder / "crash", "#!/bin/sh\nkill -SEGV $$\n")
    crash.chmod(0o755)
    words = "-m", "pytest", "--oomfuzz", "-k", "correct"
    already_on_a_device = {"OOMFUZZ_COMMAND": str(crash), "OOMFUZZ_GOES_ON": "1"}
    result = run([sys.executable, *words], 1, cwd=folder, env=ACTIVE | already_on_a_device)
    assert "FAILED test_it.py::test_embed[correct]" in result.out


def test_pytest_as_a_command_has_a_run_for_each_test(folder):
    more = """
def test_failing():
    assert not len(embedder.work("correct"))

def test_dependent(request):
    assert len(embedder.work("correct")) and request.session.testsfailed
"""
    write(folder / "test_it.py", SUITE + more)
    words = "--fault", "once", "-m", "pytest", "-k", "not Old"
    result = sweep(*words, status=1, cwd=folder, env=ACTIVE)
    assert [(each["test"], each["verdict"]) for each in result["runs"]] == [
        ("test_it.py::test_embed[faulty]", "failed"),
        ("test_it.py::test_embed[correct]", "passed"),
        ("test_it.py::test_dependent", "nothing_tested"),
    ]
    assert errors(result) == {"secondary_error"}


def test_the_fixture_takes_lambdas_and_closures(folder):
    write(
        folder / "test_it.py",
        """
        import embedder

        def test_both(assert_survives_oom, model, rows):
            def closure(faulty):
                return embedder.embed(model, rows, faulty)

            report = assert_survives_oom(closure, False)
            assert_survives_oom(lambda: closure(True))
        """,
    )
    result = pytest_in(folder, status=1)
    assert "oomfuzz found: wrong_result." in result.out
    assert "--test test_it.py::test_both@2" in result.out

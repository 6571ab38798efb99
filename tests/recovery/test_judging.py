"""What the findings say, and the options that change them."""

import shlex
import sys
from pathlib import Path

import pytest
from running import SOURCE, oomfuzz, run, slow_but_first, sweep, training_script, write

HERE = Path(__file__).parent
CASES = HERE / "cases"
CPU = ["--device", "cpu", "--fault", "once", "--steps", 1]
SKIPPING = """
    for _ in range(4):
        optimizer.zero_grad()
        try:
            model({}).sum().backward()
        except torch.OutOfMemoryError:
            continue
        optimizer.step()
    """


def test_a_finding_names_the_difference_the_handler_and_a_replay_that_shows_it(tmp_path):
    body = """
        for _ in range(3):
            optimizer.zero_grad()
            loss = model(torch.ones(3, 4)).sum()
            try:
                loss.backward(retain_graph=True)
            except torch.OutOfMemoryError:
                loss.backward()
            optimizer.step()
        """
    result = sweep(*CPU, training_script(tmp_path, body), status=1)
    (finding,) = result["findings"]
    for words in ("`2.weight.grad` is 2.0 times the reference", "handler at train.py:16", "zero"):
        assert words in finding["message"]
    assert "points are not handled" in result.out
    again = sweep(*shlex.split(finding["replay"])[1:], status=1)
    assert again["findings"][0]["message"] == finding["message"]


@pytest.mark.parametrize(
    ("condition", "blamed"),
    [("not os.path.exists('died')", False), ("True", True)],
)
def test_another_error_is_blamed_on_the_handler_only_if_it_comes_again(tmp_path, condition, blamed):
    body = f"""
        try:
            torch.empty(1000)
        except torch.OutOfMemoryError:
            if {condition}:
                open("died", "w")
                os.remove("missing.pt")
        step()
        """
    words = [*CPU, "--min-bytes", 4000, "--writable", ".", training_script(tmp_path, body)]
    result = sweep(*words, status=int(blamed), cwd=tmp_path)
    assert result["trials"][0]["outcome"] == "other_error"
    assert result.findings() == [("secondary_error", "FileNotFoundError", None)] * blamed
    assert ("dies of FileNotFoundError now and then" in result.out) != blamed


def test_redrawn_dropout_is_a_note_unless_strict():
    words = [*CPU, "--phase", "backward", "--sample", 2, CASES / "retry_dropout_batch_norm.py"]
    for options, status, severity in (([], 0, "note"), (["--strict"], 1, "error")):
        (finding,) = sweep(*options, *words, status=status)["findings"]
        assert (finding["cause"], finding["severity"]) == ("redrawn", severity)


@pytest.mark.parametrize(
    ("name", "holder"),
    slow_but_first(
        ("skip_loop_variables", "the variable `out`"), ("leak_hook", "a forward hook of `1`")
    ),
)
def test_a_leak_names_its_holder(name, holder):
    result = sweep(*CPU, "--op", "mse_loss", CASES / f"{name}.py", status=(0, 1))
    (finding,) = result["findings"]
    assert f"held by {holder}" in finding["message"]


@pytest.mark.parametrize(
    ("batch", "note"),
    slow_but_first(
        ("torch.randn(3, 4)", "its seeds were pinned"),
        ("torch.tensor(list(os.urandom(4))).float()", "State cannot be judged"),
    ),
)
def test_a_program_that_differs_from_itself_is_said_to(tmp_path, batch, note):
    result = sweep(*CPU, "--module", 2, training_script(tmp_path, SKIPPING.format(batch)))
    assert {finding["severity"] for finding in result["findings"]} <= {"note"}
    assert any(note in each for each in result["runs"][0]["notes"])


@pytest.mark.slow
def test_state_that_cannot_be_read_is_said_to_be_so_and_blames_nobody(tmp_path):
    body = "model.named_buffers = None\nif True:" + SKIPPING.format("torch.ones(3, 4)")
    result = sweep(*CPU, "--module", 2, training_script(tmp_path, body))
    assert result["findings"] == []
    assert any("failed to read them: TypeError" in note for note in result["runs"][0]["notes"])


def test_a_check_finds_a_bug_that_is_the_same_at_every_point(tmp_path):
    body = (
        "steps = 0\n"
        + "if True:"
        + SKIPPING.format("torch.ones(3, 4)").replace(
            "optimizer.zero_grad()", "optimizer.zero_grad(); steps += 1"
        )
    )
    words = [*CPU, "--module", 2, training_script(tmp_path, body)]
    invariant = """
        def check(state):
            assert len(state.models) == len(state.optimizers) == 1
            assert state.globals["steps"] == state.step + {}, "miscounted"
        """
    assert sweep(*words)["findings"] == []
    check = write(tmp_path / "check.py", invariant.format(0))
    (finding,) = sweep("--check", check, *words, status=1)["findings"]
    assert "miscounted" in finding["message"]
    assert f"--check {check}" in finding["replay"]
    write(check, invariant.format(1))
    assert "fails with no fault injected" in oomfuzz("--check", check, *words, status=2).err


def test_a_handler_that_backs_off_is_counted_and_not_waited_for(tmp_path):
    body = """
        import itertools, time
        for attempt in itertools.count():
            try:
                step()
                break
            except torch.OutOfMemoryError:
                time.sleep(2**attempt)
        """
    words = ["--fault", "persistent", "--module", 2, "--sample", 1]
    result = sweep(*CPU, *words, training_script(tmp_path, body), status=1)
    assert result.findings() == [("no_progress", "endless", None)]


@pytest.mark.slow
@pytest.mark.parametrize(
    "script",
    [
        "lightning/confirm_half_built_adam.py",
        "transformers/confirm_half_built_adam.py",
        "transformers/confirm_half_applied_step.py",
    ],
)
def test_a_plain_script_confirms_what_a_scenario_finds_in_a_framework(tmp_path, script):
    result = run([sys.executable, SOURCE / "libraries" / script], 1, cwd=tmp_path)
    assert "\nAssertionError" in result.err


@pytest.mark.slow
@pytest.mark.parametrize(
    "script", sorted((HERE / "confirmations").glob("*.py")), ids=lambda f: f.stem
)
def test_a_plain_script_confirms_a_note_or_a_missed_wording(script):
    assert run([sys.executable, script], 0).status == 0

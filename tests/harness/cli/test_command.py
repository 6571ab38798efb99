"""The command, from a newcomer's first run to a baseline in CI."""

import contextlib
import os
import pty
import subprocess

import pytest
from running import COMMAND, SOURCE, oomfuzz, run, sweep, training_script, write

STUCK_TOOL = """
def attach(model): pass
def report(error): return {"phase": "setup"}
"""


def test_help_has_examples_and_list_has_every_scenario():
    assert "oomfuzz --scenario backward_hook" in oomfuzz("--help").out
    listed = oomfuzz("list").out.split()
    assert {file.stem for file in SOURCE.glob("scenarios/*.json")} | {"traceml", "cpu"} <= set(
        listed
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["missing.py"], "cannot open the script missing.py"),
        (["--scenario", "nope"], "backward_hook"),
        (["--tool", "nope", "train.py"], "traceml"),
        (["--tool", "nope.py", "train.py"], "cannot open the tool nope.py"),
        (["--baseline", "train.py", "train.py"], "cannot read the baseline train.py"),
        (["--write-baseline", "train.py", "train.py"], "cannot read the baseline train.py"),
        (["--html", "train.py", "train.py"], "not written to the Python file train.py"),
        (["--html", "a", "--write-baseline", "a", "train.py"], "a is named twice"),
        (["--scenario", "bakward_hook"], "Did you mean backward_hook?"),
        (["--phsae", "forward", "train.py"], "Did you mean --phase?"),
        (["--gpu", "H1000", "train.py"], "Did you mean H100?"),
        (["docter"], "Did you mean doctor?"),
        (["--rank", "2", "--nproc-per-node", "2", "train.py"], "the ranks are 0 to 1"),
        (["--shard", "0/2", "train.py"], "I from 1 to N"),
        (["--json", "no/folder/run.json", "train.py"], "cannot write no/folder/run.json"),
    ],
)
def test_bad_input_is_named_before_anything_runs(tmp_path, words, message):
    script = write(tmp_path / "train.py", "open('ran', 'w')")
    assert message in oomfuzz(*words, status=2, cwd=tmp_path).err
    assert list(tmp_path.iterdir()) == [script]


def test_a_script_that_fails_by_itself_shows_its_own_error(tmp_path):
    script = training_script(tmp_path, "step()\nraise KeyError('my own mistake')")
    error = oomfuzz(script, status=2).err
    assert f'File "{script}", line 11' in error
    assert "KeyError: 'my own mistake'" in error
    assert "_worker" not in error


def test_auto_goes_on_with_cpu_and_stops_an_endless_script(tmp_path):
    script = write(
        tmp_path / "train.py",
        """
        import torch
        model = torch.nn.Linear(2, 2)
        optimizer = torch.optim.SGD(model.parameters())
        while True:
            model(torch.ones(2)).sum().backward()
            optimizer.step()
        """,
    )
    result = sweep("--step", 4, script)
    assert result["device"] == "cpu"
    assert ("so it was swept on cpu" in result.out) == ("vgpu" in oomfuzz("list").out)
    assert {(trial["truth"]["step"], trial["fired"]) for trial in result["trials"]} == {(4, True)}
    assert result.err == ""  # no progress bar in a pipe


def test_a_finding_replays_from_another_folder_becomes_known_and_goes(tmp_path):
    folder = tmp_path / "it's a földer"
    training_script(folder, "open('stuck.py'); step()")
    tool = write(folder / "stuck.py", STUCK_TOOL)
    words = ["--device", "cpu", "--tool", "stuck.py", "--phase", "forward"]
    program = ["train.py", "$an 'argument'"]

    (finding,) = sweep(*words, *program, status=1, cwd=folder)["findings"]
    replayed = run(finding["replay"], 1, shell=True, cwd=tmp_path).out
    assert "tried 1 of 1" in replayed
    assert "misattribution by stuck in forward" in replayed

    oomfuzz(*words, "--write-baseline", "known.json", *program, cwd=folder)
    assert sweep(*words, "--baseline", "known.json", *program, cwd=folder)["findings"][0]["known"]
    tool.write_text(STUCK_TOOL.replace("setup", "forward"))
    assert "Gone" in oomfuzz(*words, "--baseline", "known.json", *program, status=1, cwd=folder).out


def test_a_terminal_gets_a_progress_bar(tmp_path):
    ours, theirs = pty.openpty()
    words = [COMMAND, "--device", "cpu", "--nth", "1-4", training_script(tmp_path)]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=theirs):
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    assert b"] 2/4" in shown


def test_an_unmodified_torchvision_resnet18(tmp_path):
    script = write(
        tmp_path / "train.py",
        """
        import torch, torchvision
        model = torchvision.models.resnet18(num_classes=10)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
        for _ in range(1000):
            logits = model(torch.randn(2, 3, 32, 32))
            loss = torch.nn.CrossEntropyLoss()(logits, torch.tensor([1, 2]))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        """,
    )
    result = sweep(
        "--device", "cpu", "--tool", "traceml", "--module", "layer2.0*", "--steps", 1, script
    )
    seen = {
        (trial["truth"]["phase"], trial["truth"]["module"], trial["attribution"]["verdict"])
        for trial in result["trials"]
    }
    assert ("forward", "layer2.0.downsample.0", "exact") in seen
    assert ("backward", "layer2.0.bn1", "exact") in seen
    assert ("backward", "layer2.0.relu", "near") in seen  # in place, so TraceML does not tag it
    assert result.findings() == []


def test_a_saved_report_reads_as_its_run_did(tmp_path):
    tool, report = write(tmp_path / "stuck.py", STUCK_TOOL), tmp_path / "run.json"
    words = "--device", "cpu", "--tool", tool, "--sample", 6, training_script(tmp_path)
    original = oomfuzz("--json", report, *words, status=1)
    assert "misattribution" in original.out
    assert oomfuzz("report", report, status=1).out == original.out

    report.write_text(report.read_text()[:-100])
    assert str(report) in oomfuzz("report", report, status=2).err

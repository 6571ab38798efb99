"""How a sweep spends its time: the set-up once, findings early, and no more than its budget."""

import contextlib
import json
import socket

import pytest
from running import ENVIRONMENT, oomfuzz, sweep, training_script, write

DOUBLE_COUNT = """
import time
for _ in range(6):
    optimizer.zero_grad()
    for attempt in range(2):
        try:
            model(torch.ones(3, 4)).sum().backward()
            break
        except torch.OutOfMemoryError:
            time.sleep(float(sys.argv[1]))
            if len(sys.argv) > 2:
                optimizer.zero_grad()
    optimizer.step()
"""
ALL = "--device", "cpu", "--all", "--jobs", 1


def test_a_finding_is_told_before_the_sweep_has_ended(tmp_path):
    result = sweep(*ALL, training_script(tmp_path, DOUBLE_COUNT), 0, status=1)
    finding = result["findings"][0]
    assert (
        result.err.count("oomfuzz: found so far, wrong_state: After the handler at train.py") == 1
    )
    assert (finding["kind"], result["runs"][0]["out_of_time"]) == ("wrong_state", False)


@pytest.mark.slow
@pytest.mark.parametrize(("words", "verdict"), [((), "failed"), (("fixed",), "passed")])
def test_a_budget_ends_the_sweep_with_what_it_has_judged(tmp_path, words, verdict):
    script = training_script(tmp_path, DOUBLE_COUNT)
    options = "--fault", "once", "--steps", 6, "--budget", 40
    result = sweep(*ALL, *options, script, 1, *words, status=(0, 1))
    [run] = result["runs"]
    assert (result["verdict"], run["out_of_time"], run["complete"]) == (verdict, True, True)
    planned = [trial for trial in result["trials"] if trial["round"] == 0]
    assert [trial["nth"] for trial in planned] == run["planned"]
    assert 8 <= len(planned) < run["selected"]
    assert all(trial["handler"] for trial in planned), "points under a handler come first"
    assert any(note.startswith(f"The budget allowed {len(planned)} of") for note in run["notes"])
    assert result.out.endswith("The budget ran out before everything was tried.\n")


@pytest.mark.slow
def test_a_sweep_that_its_budget_has_ended_is_resumed_to_the_whole(tmp_path):
    words = *ALL, "--fault", "once", training_script(tmp_path, DOUBLE_COUNT), 0.5, "fixed"
    saved = tmp_path / "part.json"
    oomfuzz("--budget", 20, "--json", saved, *words)
    assert json.loads(saved.read_text())["runs"][0]["out_of_time"]
    oomfuzz("--resume", saved, "--budget", 1000)
    [run] = json.loads(saved.read_text())["runs"]
    assert (run["verdict"], run["out_of_time"]) == ("passed", False)
    assert len(run["planned"]) == run["selected"]


def test_a_budget_that_allows_no_trial_is_no_pass(tmp_path):
    script = training_script(tmp_path, "import time; time.sleep(1000)")
    result = sweep("--device", "cpu", "--budget", 0.5, script, status=3)
    assert result["verdict"] == "nothing_tested"
    assert "The budget ran out before the first trial" in result["runs"][0]["problem"]


MANY_SITES = """
import torch
model = torch.nn.Sequential(*(torch.nn.Linear(4 + n, 5 + n, bias=False) for n in range(70)))
def predict(x):
    for attempt in range(2):
        try:
            return model(x)
        except torch.OutOfMemoryError:
            if attempt:
                raise
with torch.no_grad():
    print(predict(torch.ones(2, 4)))
"""
IN_HANDLER = "--device", "cpu", "--fault", "once", "--handler", "deep.py"


def test_a_handler_with_many_sites_is_sampled_and_the_report_says_so(tmp_path):
    script = write(tmp_path / "deep.py", MANY_SITES)
    for words, count in [((), 64), (("--per-handler", 5), 5), (("--per-handler", 70), 70)]:
        [run] = sweep(*IN_HANDLER, "--dry-run", *words, script)["runs"]
        assert len(run["planned"]) == count
        assert any("--per-handler raises" in note for note in run["notes"]) == (count < 70)


@pytest.mark.slow
def test_a_report_whose_plan_had_no_limit_is_resumed_with_that_plan(tmp_path):
    script, saved = write(tmp_path / "deep.py", MANY_SITES), tmp_path / "part.json"
    [default] = sweep(*IN_HANDLER, script)["runs"]
    report = sweep(*IN_HANDLER, "--per-handler", 70, script).report
    report["runs"][0].update(identity=default["identity"], out_of_time=True)
    saved.write_text(json.dumps(report))
    oomfuzz("--resume", saved, *IN_HANDLER, script)
    [run] = json.loads(saved.read_text())["runs"]
    assert (len(run["planned"]), run["verdict"], run["out_of_time"]) == (70, "passed", False)


CALL_IN = """
import os, socket
with socket.socket(type=socket.SOCK_DGRAM) as line:
    line.sendto(b"!", ("127.0.0.1", int(os.environ["PORT"])))
"""
WITH_DROPOUT = """
import sys, torch
from torch import nn
torch.manual_seed(0)
model = nn.Sequential(nn.Linear(4, 8), nn.Dropout(), nn.Linear(8, 2))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
"""


def sweep_and_count(*words):
    """Also gives the number of times that any run of the program has called in."""
    with socket.socket(type=socket.SOCK_DGRAM) as counter:
        counter.bind(("127.0.0.1", 0))
        counter.setblocking(False)
        environment = ENVIRONMENT | {"PORT": str(counter.getsockname()[1])}
        result, calls = sweep(*ALL, *words, env=environment, status=(0, 1)), 0
        with contextlib.suppress(BlockingIOError):
            while counter.recv(9):
                calls += 1
    return result, calls


@pytest.mark.slow
def test_the_set_up_is_run_three_times_whatever_the_rounds(tmp_path):
    script = write(tmp_path / "train.py", CALL_IN + WITH_DROPOUT + DOUBLE_COUNT)
    result, starts = sweep_and_count(script, 0, "fixed")
    assert any(trial["rewind"] for trial in result["trials"])
    assert {"once", "repeated", "pressure"} <= {trial["fault"] for trial in result["trials"]}
    # For the census, for the stem, and with other seeds.
    assert (result["verdict"], starts) == ("passed", 3)


@pytest.mark.slow
def test_a_set_up_that_differs_from_run_to_run_is_noticed_though_the_runs_share_it(tmp_path):
    unsteady = "torch.seed()\nnn.init.normal_(model[0].weight)"
    result = sweep(*ALL, training_script(tmp_path, unsteady + DOUBLE_COUNT), 0, "fixed")
    [handler] = result["runs"][0]["handlers"]
    assert handler["why"] == "with no fault, the program differs from itself"


SCORES = """
import traceback, torch
from torch import nn
torch.manual_seed(0)
model = nn.Sequential(*(nn.Sequential(nn.Linear(8, 8), nn.Tanh()) for _ in range(16))).eval()

@torch.no_grad()
def score(batch):
    try:
        return model(batch) + batch
    except torch.OutOfMemoryError as error:
        if block_of(error) == 13:  # which the first wave does not try
            SLIP
    return model(batch) + batch

def block_of(error):
    modules = [frame.f_locals.get("self") for frame, _ in traceback.walk_tb(error.__traceback__)]
    return next((number for number, block in enumerate(model) if block in modules), None)

batches = torch.randn(12, 4, 8)
scores = [score(batch) for batch in batches]
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("slip", "verdict"),
    [
        ("pass", "passed"),
        ("return (model(batch) + batch).flip(0)", "failed"),
        # Too little to show in the results.
        ("model[0][0].bias[0] += 1e-3", "failed"),
    ],
)
def test_a_trial_ends_once_it_has_rejoined_the_clean_run_and_not_before(tmp_path, slip, verdict):
    script = write(tmp_path / "score.py", SCORES.replace("SLIP", slip) + CALL_IN)
    result, ends = sweep_and_count("--fault", "once", "--nth", "1-130", script)
    assert result["verdict"] == verdict
    recovered = sum(trial["outcome"] == "recovered" for trial in result["trials"])
    assert 8 <= ends < recovered - 20

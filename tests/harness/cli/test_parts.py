"""A sweep that is killed, interrupted or shared out ends as one that is not."""

import json
import signal
import subprocess
import sys

import pytest
from leftovers import leftovers, marked, wait_until
from running import COMMAND, SOURCE, oomfuzz, sweep, training_script, write

CASE = SOURCE / "tests/recovery/cases/accum_double_count.py"
WORDS = "--device", "cpu", "--steps", 1, "--phase", "forward,backward"


def findings(report):
    """With each trial named by its point, since references may come in another order."""
    return [
        {**finding, "trials": sorted(report["trials"][i]["nth"] for i in finding["trials"])}
        for finding in report["findings"]
    ]


@pytest.fixture(scope="module")
def whole():
    result = sweep(*WORDS, CASE, status=1)
    assert result["findings"]
    return result


def stopped_on_the_way(folder, sent, words):
    report, journal = folder / "run.json", folder / "run.json.journal"
    words = [COMMAND, "--json", report, "--jobs", "1", *map(str, words)]
    with (
        (folder / "out").open("w") as out,
        subprocess.Popen(words, stdout=out, env=marked(folder)) as command,
    ):
        wait_until(lambda: journal.exists() and journal.read_text().count('"trial"') >= 3)
        command.send_signal(sent)
    wait_until(lambda: leftovers(folder) == [])
    saved = json.loads(report.read_text())
    assert not saved["complete"]
    lines = journal.read_text().split("\n")[:-1] if journal.exists() else []
    return report, saved["trials"] + [e["trial"] for e in map(json.loads, lines) if "trial" in e]


def test_shards_merge_into_the_whole_though_one_was_killed_and_resumed(tmp_path, whole):
    first, finished = stopped_on_the_way(tmp_path, signal.SIGKILL, ["--shard", "1/2", *WORDS, CASE])
    second, merged = tmp_path / "second.json", tmp_path / "merged.json"
    oomfuzz("--shard", "2/2", "--json", second, *WORDS, CASE, status=(0, 1), cwd=tmp_path)
    assert "finish it with --resume" in oomfuzz("merge", first, second, status=2).err
    assert "shard 1/2 is missing" in oomfuzz("merge", second, status=2).err
    assert "too" in oomfuzz("merge", second, second, status=2).err
    assert "an option differs" in oomfuzz("--resume", first, CASE, status=2).err
    for words in (["--fault", "auto"], ["--fault=auto"], ["--per_handler", "2"]):
        assert "does not go with --resume alone" in oomfuzz("--resume", first, *words, status=2).err

    oomfuzz("--resume", first, status=(0, 1))
    resumed = json.loads(first.read_text())
    assert sum(resumed["runs"][0]["forks"].values()) == len(resumed["trials"])
    seconds = {(t["nth"], t["seconds"]) for t in json.loads(first.read_text())["trials"]}
    assert finished and {(trial["nth"], trial["seconds"]) for trial in finished} <= seconds
    assert not (tmp_path / "run.json.journal").exists()

    shown = oomfuzz("merge", second, "--json", merged, first, status=1).out
    assert findings(json.loads(merged.read_text())) == findings(whole.report)
    assert shown == whole.out

    text = second.read_text()
    absent = {"name": "traceml", "fields": [], "unavailable": "not installed", "saves": False}
    for change, said in [
        ({"identity": "0" * 12}, "not of the same run"),
        ({"tools": [absent | {"reads_along": True, "fixed": []}]}, "could not run in one"),
        ({"torch": "", "problem": "no torchvision"}, "no torchvision"),
    ]:
        other = json.loads(text)
        other["runs"][0] |= change
        write(second, json.dumps(other))
        assert said in oomfuzz("merge", first, second, status=2).err


@pytest.mark.slow
def test_ctrl_c_leaves_a_report_that_opens_and_goes_on(tmp_path, whole):
    report, finished = stopped_on_the_way(tmp_path, signal.SIGINT, [*WORDS, CASE])
    out = (tmp_path / "out").read_text()
    assert "The sweep was interrupted." in out and "optimizer step followed" not in out
    assert f" --resume {report}\nINCOMPLETE" in out
    assert finished and "INCOMPLETE" in oomfuzz("report", report, status=3).out
    assert oomfuzz("--resume", report, *WORDS, CASE, status=1).out == whole.out
    done = report.read_text()
    oomfuzz("--resume", report, *WORDS, CASE, status=1)
    assert report.read_text() == done


@pytest.mark.slow
@pytest.mark.parametrize("scenario", ["tracker_round_trip", "two_devices", "retry_backward"])
def test_a_scenario_s_shards_know_its_findings(tmp_path, scenario):
    words = "--scenario", scenario, "--steps", 1
    one = sweep(*words, status=(0, 3))
    if one.status == 3:
        pytest.skip(one["runs"][0]["problem"])
    files = [tmp_path / f"{index}.json" for index in (1, 2, 3)]
    for index, file in enumerate(files, 1):
        oomfuzz(*words, "--shard", f"{index}/3", "--json", file, status=(0, 3))
    oomfuzz("merge", "--json", tmp_path / "all.json", *files)
    merged = json.loads((tmp_path / "all.json").read_text())
    summary = [(f["kind"], f["cause"], f["count"], f["known"]) for f in merged["findings"]]
    assert (
        summary == [(f["kind"], f["cause"], f["count"], f["known"]) for f in one["findings"]] != []
    )


@pytest.mark.slow
def test_a_finished_report_does_not_vouch_for_a_module_that_has_changed(tmp_path):
    script, report = training_script(tmp_path, "import helper; step()"), tmp_path / "run.json"
    write(tmp_path / "helper.py", "")
    words = "--device", "cpu", "--nth", 1, "--resume", report, script
    oomfuzz(*words)
    write(tmp_path / "helper.py", "changed = True")
    assert "a file that the program imports differs" in oomfuzz(*words, status=2).err


@pytest.mark.slow
def test_a_larger_timeout_tries_again_what_the_smaller_one_stopped(tmp_path):
    body = "import time\ntry: step()\nexcept RuntimeError: time.sleep(8)"
    words = "--device", "cpu", "--phase", "forward", "--sample", 1, training_script(tmp_path, body)
    report = tmp_path / "run.json"
    oomfuzz("--timeout", 4, "--json", report, "--shard", "1/1", *words, status=1)
    write(report, report.read_text().replace('"complete":true', '"complete":false'))
    assert "hang" in oomfuzz("report", report, status=3).out
    assert "hang" not in oomfuzz("--resume", report, "--timeout", 60).out


def test_shards_with_and_without_the_added_faults_do_not_merge(tmp_path):
    files = tmp_path / "1.json", tmp_path / "2.json"
    words = "--device", "cpu", "--sample", 2, training_script(tmp_path)
    oomfuzz("--shard", "1/2", "--json", files[0], *words)
    oomfuzz("--shard", "2/2", "--json", files[1], "--fault", "once", *words)
    assert "it has another --fault" in oomfuzz("merge", *files, status=2).err


@pytest.mark.slow
@pytest.mark.parametrize("head", [("bash", "-e"), ("env", "SEED=1", "sh")])
def test_a_report_is_not_resumed_after_its_shell_script_was_edited(tmp_path, head):
    line = f"{sys.executable} {training_script(tmp_path)}"
    script, report = write(tmp_path / "run.sh", line), tmp_path / "run.json"
    words = "--device", "cpu", "--sample", 1, "--resume", report, "--", *head, script
    oomfuzz(*words)
    write(script, line + " --lr 2")
    assert "cannot resume" in oomfuzz(*words, status=2).err

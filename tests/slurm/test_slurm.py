"""slurm/sweep.sbatch on a real Slurm."""

import json
import os
import re
import signal
from pathlib import Path

import pytest
from running import COMMAND, SOURCE, sweep, training_script, write

pytestmark = pytest.mark.slow

SUBMIT = SOURCE / "slurm/sweep.sbatch"
FAULTY = SOURCE / "tests/recovery/cases/accum_double_count.py"
# So that a shard lasts some seconds, and can be stopped on its way.
SLOW_STEPS = """\
import time
from torch.optim.optimizer import register_optimizer_step_post_hook
register_optimizer_step_post_hook(lambda *_: time.sleep(0.05))
"""


def submit(cluster, folder, shards, *words):
    """Returns the ids of the array and of the merge job."""
    done = cluster.run(SUBMIT, "--shards", shards, "--folder", folder, *words)
    return re.findall(r"^Job (\d+)", done.out, re.M)


def stand_in(folder, body):
    command = write(folder / "stand in", body, "#!/bin/sh\n")
    command.chmod(0o755)
    return command


def journalled(report):
    try:
        lines = Path(f"{report}.journal").read_text().split("\n")[:-1]
    except FileNotFoundError:
        return []
    return [entry["trial"] for entry in map(json.loads, lines) if "trial" in entry]


def timings(trials):
    """A trial that ran again would not take the same number of nanoseconds."""
    return {(trial["nth"], trial["seconds"]) for trial in trials}


def planned(report):
    """In later rounds, each shard's oracles ask for trials of their own."""
    return [(trial["nth"], trial["outcome"]) for trial in report["trials"] if trial["round"] == 0]


def kill_the_command(cluster, task):
    listed = cluster.run("scontrol", "listpids", cluster.job(task)["JobId"]).out
    for pid in re.findall(r"^(\d+)", listed, re.M):
        if os.path.realpath(f"/proc/{pid}/exe") == str(COMMAND.resolve()):
            return os.kill(int(pid), signal.SIGKILL)
    pytest.fail(f"oomfuzz is not among the task's processes:\n{listed}")


def preempt(cluster, task):
    cluster.run("scontrol", "requeue", task)


def warn_of_the_time_limit(cluster, task):
    cluster.run("scancel", "--batch", "--signal=USR1", task)


def test_stopped_tasks_resume_and_the_merge_equals_one_local_run(cluster, tmp_path):
    script = write(tmp_path / "my train.py", FAULTY.read_text(), SLOW_STEPS)
    words = "--device", "cpu", "--jobs", 1, "--all", script
    local = sweep(*words, status=1)
    stops = {1: kill_the_command, 2: preempt, 3: warn_of_the_time_limit}
    folder = tmp_path / "a sweep"
    array, merge = submit(cluster, folder, len(stops), "--", COMMAND, *words)
    finished = {}

    def stop_each_task_on_its_way():
        for shard in stops.keys() - finished.keys():
            if len(trials := journalled(folder / f"shard-{shard}.json")) >= 5:
                stops[shard](cluster, f"{array}_{shard}")
                finished[shard] = timings(trials)
        return len(finished) == len(stops)

    cluster.until(stop_each_task_on_its_way, "trials in every shard", pause=0.05)
    cluster.drain()

    assert cluster.job(merge)["ExitCode"] == "1:0", (folder / "merge.log").read_text()
    merged = json.loads((folder / "report.json").read_text())
    for shard in stops:
        assert cluster.job(f"{array}_{shard}")["Restarts"] == "1"
        assert finished[shard] < timings(merged["trials"])
    assert merged["findings"] == local["findings"]
    assert planned(merged) == planned(local)
    assert "wrong_state" in (folder / "report.html").read_text()
    assert "wrong_state" in (folder / "report.xml").read_text()


def test_an_earlier_submission_does_not_pass_for_an_edited_script(cluster, tmp_path):
    script = training_script(tmp_path)
    words = "--shards=1", "--folder", tmp_path, "--wait", "--", COMMAND, "--nth=1", script
    cluster.run(SUBMIT, *words)
    assert (tmp_path / "report.json").exists()
    training_script(tmp_path, "step()")
    assert "shard-1.log" in cluster.run(SUBMIT, *words, status=2).out
    assert not (tmp_path / "report.json").exists()


def test_every_word_arrives_as_it_was_typed(cluster, tmp_path):
    command = stand_in(tmp_path, """printf '<%s>' "$@"; exit 1""")
    baseline = write(tmp_path / "known ones.json", "")
    options = "--shards", 2, "--folder", "100%j sure", "--baseline", baseline.name, "--wait"
    words = "my train.py", "", "$HOME *", "--", "--wait"
    done = cluster.run(SUBMIT, *options, "--", command, *words, status=1, cwd=tmp_path)
    folder = tmp_path / "100%j sure"
    expected = "--shard", "2/2", "--resume", folder / "shard-2.json", *words
    assert (folder / "shard-2.log").read_text() == "".join(f"<{word}>" for word in expected)
    shards = f"<{folder}/shard-1.json><{folder}/shard-2.json>"
    assert done.out.endswith(f"<--baseline><known ones.json>{shards}")


def test_a_killed_task_is_requeued_only_while_it_gets_somewhere(cluster, tmp_path):
    body = """
        [ "$1" != merge ] || exit 0
        [ -n "$SLURM_RESTART_COUNT" ] || echo '"seconds":0.1' >"$4.journal"
        kill -KILL $$
    """
    array, _ = submit(cluster, tmp_path, 1, "--", stand_in(tmp_path, body), "train.py")
    cluster.drain()
    assert cluster.job(f"{array}_1")["Restarts"] == "1"
    assert "no progress" in (tmp_path / "shard-1.log").read_text()


def test_a_cancelled_task_stays_cancelled(cluster, tmp_path):
    body = """
        [ "$1" != merge ] || exit 0
        trap 'kill -KILL $$' TERM
        echo '"seconds":0.1' >"$4.journal"
        while :; do sleep 1; done
    """
    array, _ = submit(cluster, tmp_path, 1, "--", stand_in(tmp_path, body), "train.py")
    cluster.until((tmp_path / "shard-1.json.journal").exists, "the task to start")
    cluster.run("scancel", array)
    cluster.drain()
    assert cluster.job(f"{array}_1")["JobState"] == "CANCELLED"


def test_the_array_is_cancelled_if_the_merge_job_is_refused(cluster, tmp_path):
    options = "--shards=1", "--folder", tmp_path, "--hold", "--merge-option=--partition=absent"
    done = cluster.run(SUBMIT, *options, "--", COMMAND, "train.py", status=2)
    assert cluster.job(re.search(r"job (\d+) was", done.err)[1])["JobState"] == "CANCELLED"


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("--shards 0 --folder out -- true x", "--shards needs a number"),
        ("--shards 2 -- true x", "--folder is missing"),
        ("--shards 2 --folder -- true x", "--folder needs a value"),
        ("--shards 2 --folder out --time 30 -- true x", "'30' is no option"),
        ("--shards 2 --folder out", "must follow --"),
        ("--shards 2 --folder out -- ./absent x", "./absent was not found"),
        ("--shards 2 --folder out --baseline absent -- true x", "cannot read absent"),
    ],
)
def test_bad_usage_is_named_before_anything_is_made(cluster, tmp_path, words, complaint):
    assert complaint in cluster.run(SUBMIT, *words.split(), status=2, cwd=tmp_path).err
    assert not list(tmp_path.iterdir())

"""Trials that end badly, and processes that would like to stay."""

import signal
import subprocess

import pytest
from leftovers import leftovers, marked, wait_until
from running import COMMAND, oomfuzz, sweep, training_script

DAEMON = "import subprocess; subprocess.Popen(['sleep', '600'], start_new_session=True)\n"


def test_each_ending_is_told_apart_and_the_sweep_goes_on(tmp_path):
    script = training_script(
        tmp_path,
        DAEMON
        + """
import signal, threading, time
def hang():
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    time.sleep(600)
def wrap(error):
    raise ValueError from error
handlers = [lambda e: os.abort(), lambda e: hang(), lambda e: None, lambda e: {}["key"], wrap,
            lambda e: sys.exit(4), lambda e: os._exit(0)]
for handler in handlers:
    try:
        torch.empty(1000)
    except torch.OutOfMemoryError as error:
        handler(error)
thread = threading.Thread(target=torch.empty, args=[1000])
thread.start()
thread.join()
while True:
    step()
""",
    )
    words = ["--device=cpu", "--fault=once", "--min-bytes", 4000, "--all", "--timeout", 4, script]
    result = sweep(*words, status=1, env=marked(tmp_path))
    assert [trial["outcome"] for trial in result["trials"] if not trial["repeat"]] == [
        "crashed", "hung", "recovered", "other_error", "raised", "raised", "recovered", "raised",
    ]  # fmt: skip
    assert result["trials"][3]["error"]["type"] == "KeyError"
    assert sorted(result.findings()) == [
        ("crash", "SIGABRT", None),
        ("hang", "timeout", None),
        ("secondary_error", "KeyError", None),
    ]
    assert leftovers(tmp_path) == []


def test_a_point_that_does_not_come_again_is_no_pass(tmp_path):
    script = training_script(
        tmp_path,
        """
        if not os.path.exists("last.pt"):
            step()
            open("last.pt", "w")
        """,
    )
    result = sweep(
        "--device", "cpu", "--tool", "traceml", "--writable", ".", script, status=3, cwd=tmp_path
    )
    assert {trial["truth"]["phase"] for trial in result["trials"] if trial["fired"]} == {"setup"}
    assert "never reached the fault" in result.out


@pytest.mark.slow
def test_new_processes_give_the_same_trials_as_forks(tmp_path):
    script = training_script(tmp_path, "step(); step()\nprint(os.getpid(), file=open('pids', 'a'))")

    def trials(*words):
        result = sweep(*words, "--phase", "backward", "--sample", 2, script, cwd=tmp_path)
        return [{**trial, "seconds": 0} for trial in result["trials"]]

    assert trials("--isolation", "process") == trials("--jobs", 1) != []


def test_inference_without_end_is_stopped_but_not_before_the_training(tmp_path):
    body = """
        for _ in range(300): model(torch.ones(4))
        step()
        del optimizer
        while True: model(torch.ones(4))
        """
    script = training_script(tmp_path, body)
    result = sweep("--device", "cpu", "--phase", "forward", script)
    assert "no optimizer step" in result.out
    assert result["runs"][0]["steps"] == 1
    assert all(trial["fired"] for trial in result["trials"])


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL])
def test_nothing_outlives_a_command_that_is_stopped(tmp_path, sent):
    handler = "try: step()\nexcept RuntimeError: open('hanging', 'w'); os.system('sleep 600')"
    words = [
        COMMAND,
        "--device",
        "cpu",
        "--phase",
        "forward",
        "--writable",
        tmp_path,
        training_script(tmp_path, DAEMON + handler),
    ]
    with subprocess.Popen(
        words, cwd=tmp_path, env=marked(tmp_path), stdout=subprocess.PIPE
    ) as command:
        wait_until((tmp_path / "hanging").exists)
        assert leftovers(tmp_path) != []
        command.send_signal(sent)
        out = command.stdout.read()
    wait_until(lambda: leftovers(tmp_path) == [])
    if sent == signal.SIGINT:
        assert command.returncode == 130
        assert b"INCOMPLETE" in out


def test_exec_passes_input_output_and_status_through_and_leaves_nothing(tmp_path):
    script = tmp_path / "echo.py"
    script.write_text(DAEMON + "import sys; print(input()); print('e', file=sys.stderr); exit(7)")
    result = oomfuzz("exec", script, status=7, input="hello\n", env=marked(tmp_path))
    assert (result.out, result.err) == ("hello\n", "e\n")
    assert leftovers(tmp_path) == []
    script.write_text("import os; os.kill(os.getpid(), 15)")
    oomfuzz("exec", script, status=-signal.SIGTERM)


def test_a_killed_worker_is_the_harnesses_failure(tmp_path):
    script = training_script(tmp_path, "try: step()\nexcept RuntimeError: os.kill(os.getppid(), 9)")
    result = sweep("--device", "cpu", "--phase", "forward", script, status=3, env=marked(tmp_path))
    assert not result["complete"]
    assert "the worker was killed" in result.out
    assert leftovers(tmp_path) == []


def test_a_sudden_exit_costs_the_census_no_point(tmp_path):
    def points(ending):
        script = training_script(tmp_path, f"step()\ntorch.ones(7)\n{ending}")
        return [point["site"] for point in sweep("--device", "cpu", "--dry-run", script)["points"]]

    assert points("os._exit(0)") == points("") != []


def test_a_wait_on_a_socket_with_a_time_limit_is_no_deadlock(tmp_path):
    body = """
    import contextlib, socket, struct
    step()
    own, other = socket.socketpair()
    own.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", 1, 0))
    with contextlib.suppress(BlockingIOError):
        own.recv(1)
    """
    result = sweep("--device", "cpu", "--dry-run", training_script(tmp_path, body))
    assert result["verdict"] == "done"

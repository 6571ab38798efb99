"""Each scenario as it ships, with the real TraceML. CMake makes a CTest test of each function."""

import pytest
from running import COMMAND, DEVICES, MODES, mode_options, needs_vgpu, sweep

THREAD_LOCAL = ("misattribution", "thread_local", "backward")
STALE_IN_BACKWARD = ("misattribution", "wrong_phase", "backward")


def scenario(name, device):
    result = sweep("--scenario", name, "--device", device)
    assert result["device"] == device
    assert all(finding["known"] for finding in result["findings"])
    for trial in result["trials"]:
        point = result["points"][trial["nth"] - 1]
        assert (trial["fired"], trial["outcome"]) == (True, "raised")
        assert trial["error"]["type"] == "OutOfMemoryError"
        assert (trial["truth"], trial["bytes"]) == (point["truth"], point["bytes"])
    return result


def answers(result, **truth):
    """What the tool said, and its verdict, wherever the truth has these fields."""
    trials = [trial for trial in result["trials"] if truth.items() <= trial["truth"].items()]
    return {(trial["attribution"]["raw"], trial["attribution"]["verdict"]) for trial in trials}


@pytest.mark.parametrize("device", DEVICES)
def test_forward(device):
    result = scenario("forward", device)
    assert result.findings() == []
    assert answers(result, module="", op="aten::empty") == {("forward_fc5", "near")}
    for number in range(1, 9):
        assert answers(result, module=f"fc{number}") == {(f"forward_fc{number}", "exact")}


@pytest.mark.parametrize("device", DEVICES)
def test_backward(device):
    result = scenario("backward", device)
    if device == "cpu":
        assert result.findings() == [STALE_IN_BACKWARD]
        assert answers(result, module="fc3") == {("backward_fc3", "exact")}
        assert "cannot show a tool that keeps its state per thread" in " ".join(result.out.split())
    else:
        assert result.findings() == [THREAD_LOCAL, STALE_IN_BACKWARD]
        assert answers(result, module="fc3", thread="autograd") == {("forward_fc8", "wrong")}


@pytest.mark.parametrize("device", DEVICES)
def test_backward_hook(device):
    result = scenario("backward_hook", device)
    if device == "cpu":
        assert "thread-local" not in result.out
        assert answers(result, activity="tensor_hook") == {("backward_fc6", "near")}
        return
    assert answers(result, activity="tensor_hook", thread="autograd") == {("forward_fc8", "wrong")}
    assert result.findings()[0] == THREAD_LOCAL
    trials = [result["trials"][index] for index in result["findings"][0]["trials"]]
    assert {trial["truth"]["activity"] for trial in trials} == {"tensor_hook", "op"}
    assert trials[0]["attribution"]["on_failing_thread"]["raw"] == "backward_fc6"
    assert "reserved by PyTorch but unallocated" in trials[0]["error"]["message"]
    for words in ("Known error", "state is thread-local", "tensor_hook", "a virtual RTX 3090"):
        assert words in result.out


@pytest.mark.parametrize("device", DEVICES)
def test_optimizer_step(device):
    result = scenario("optimizer_step", device)
    assert result.findings() == [("misattribution", "wrong_phase", "optimizer_step")]
    stale = {("backward_fc1" if device == "cpu" else "forward_fc8", "wrong")}
    assert answers(result, step=0) == answers(result, step=1) == stale


@pytest.mark.parametrize("device", DEVICES)
def test_grad_accumulation(device):
    result = scenario("grad_accumulation", device)
    tried = {(trial["truth"]["step"], trial["truth"]["micro_batch"]) for trial in result["trials"]}
    assert tried == {(0, 0), (0, 1), (1, 0), (1, 1)}
    assert answers(result, phase="forward", module="fc2") == {("forward_fc2", "exact")}
    assert "cannot say which micro-batch" in result.out
    assert (THREAD_LOCAL in result.findings()) == (device == "vgpu")


@needs_vgpu
def test_two_devices():
    result = scenario("two_devices", "vgpu")
    assert THREAD_LOCAL in result.findings()
    for module, index in (("fc4", 0), ("fc5", 1)):
        said = answers(result, module=module, device_index=index, thread="autograd")
        assert said == {("forward_fc8", "wrong")}


@pytest.mark.parametrize("mode", MODES)
def test_shared_gpu(mode):
    (trial,) = sweep("--scenario", "shared_gpu", *mode_options(mode))["trials"]
    assert (trial["nth"], trial["bytes"], trial["truth"]["op"]) == (4, 4 * 27_000**2, "aten::add")
    for figure in ("2.72 GiB", "8.15 GiB", "10.57 GiB"):
        assert figure in trial["error"]["message"]
    if mode != "native":
        return
    assert "941.00 MiB is free" in trial["error"]["message"]
    # The second process's error came from the launch in the addition.
    words = ["--device", "vgpu", "--fault", "deferred", "--nth", 3, "--", "--size", 1000]
    (trial,) = sweep("--scenario", "shared_gpu", *words)["trials"]
    assert (trial["surfaced"]["op"], trial["error"]["type"]) == ("aten::add", "AcceleratorError")


@pytest.mark.parametrize("mode", MODES)
def test_zero_grad(mode):
    result = sweep("--scenario", "zero_grad", *mode_options(mode))
    (trial,) = result["trials"]
    assert (trial["truth"]["phase"], trial["truth"]["op"]) == ("other", "aten::empty")
    assert (trial["surfaced"]["phase"], trial["outcome"]) == ("zero_grad", "raised")
    assert trial["error"]["message"].startswith("CUDA error: out of memory")
    assert "cause: other" in result.out
    assert "surfaced: zero_grad" in result.out


@pytest.mark.skipif(
    not (COMMAND.parents[1] / "lib/oomfuzz/libscenario_extension.so").exists(),
    reason="it needs a CUDA build of PyTorch and a matching nvcc",
)
def test_extension():
    result = sweep("--scenario", "extension", "--device", "vgpu")
    assert result.findings() == [("crash", "SIGABRT", None)]
    own = [trial for trial in result["trials"] if trial["truth"]["module"] == "0"]
    assert [trial["outcome"] for trial in own] == ["raised", "crashed"] * 2
    assert "extension: out of memory" in result.out

"""The locator on its own, scored as a tool, and with bugs planted in copies of it."""

import sys
from collections import Counter

import pytest
from running import DEVICES, ENVIRONMENT, SOURCE, needs_vgpu, run, sweep, training_script, write

LOCATOR = SOURCE / "python/oomfuzz/locator.py"
TRAINING = ["--phase", "forward,backward,optimizer_step"]
ADAPTER = """
import dataclasses
attach = watch
def report(error): return dataclasses.asdict(locate(error))
"""
# What each copy has in place of the right code, and what it adds to the adapter.
BUGS = {
    "thread_local": (
        "self.latest[threading.get_ident()] = _current_node()",
        "_thread.last = self.module_of(_current_node())",
        """
_entered = _enter_module
def _enter_module(module, inputs):
    _thread.last = id(module)
    _entered(module, inputs)
def peek():
    names = (name for name, each in _named_modules() if id(each) == getattr(_thread, "last", 0))
    return {"phase": "backward" if _current_node() else "forward", "module": next(names, None)}
def report(error): return peek()
""",
    ),
    "stale": ("Location(phase, name, _step,", "Location(phase, name, max(_step - 1, 0),", ""),
    "off_by_one": ("made._sequence_nr()) - 1", "made._sequence_nr() - 1) - 1", ""),
    "wrong_micro_batch": ('_micro_batch += bool(named.get("accumulate_grad"))', "pass", ""),
}


def test_it_adds_the_place_to_a_traceback_with_no_harness(tmp_path):
    write(tmp_path / "locator.py", LOCATOR.read_text())
    body = """
        import locator
        locator.watch(model)
        step()
        def impossible(module, inputs, output):
            output.register_hook(lambda gradient: gradient.new_empty(2**50))
        model(torch.ones(3, 4)).sum().backward()
        model[1].register_forward_hook(impossible)
        step()
        """
    environment = {**ENVIRONMENT, "CUDA_VISIBLE_DEVICES": ""}
    err = run([sys.executable, training_script(tmp_path, body)], 1, env=environment).err
    assert err.endswith("Located: backward, module 1, step 1, micro-batch 1\n")


@needs_vgpu
def test_each_planted_bug_gets_its_own_diagnosis(tmp_path):
    source = LOCATOR.read_text()
    words = [f"--tool={write(tmp_path / 'intact.py', source + ADAPTER)}"]
    for name, (right, wrong, more) in BUGS.items():
        assert source.count(right) == 1
        copy = write(tmp_path / f"{name}.py", source.replace(right, wrong) + ADAPTER + more)
        words.append(f"--tool={copy}")
    body = """
        step()
        model(torch.ones(3, 4, device=DEV)).sum().backward()
        step()
        """
    where = ["--phase", "backward", "--module", 1, "--all", "--device", "vgpu"]
    result = sweep(*where, *words, training_script(tmp_path, body), status=1)
    found = {(trial["tool"], trial["attribution"]["diagnosis"]) for trial in result["trials"]}
    assert {pair for pair in found if pair[1]} == {(name, name) for name in BUGS}
    intact = [trial["attribution"] for trial in result["trials"] if trial["tool"] == "intact"]
    assert {said["verdict"] for said in intact} == {"exact"}


@pytest.mark.slow
@pytest.mark.parametrize("device", DEVICES)
def test_it_is_exact_in_every_scenario(device):
    result = sweep(
        "--scenario", "all", "--tool", "locator", "--device", device, *TRAINING, status=(0, 1)
    )
    said = [trial["attribution"] for trial in result["trials"] if trial["attribution"]]
    verdicts = Counter(each["verdict"] for each in said if each["asked"])
    print(verdicts)
    assert verdicts.total() > 500
    assert verdicts["exact"] >= 0.95 * verdicts.total()
    assert verdicts["wrong"] == verdicts["tool_error"] == 0
    assert [
        finding
        for finding in result["findings"]
        if finding["tool"] and finding["severity"] == "error"
    ] == []

"""A smaller card, hidden memory, a neighbour, and another preloaded library."""

import pytest
from running import (
    COMMAND,
    ENVIRONMENT,
    MODES,
    mode_options,
    needs_vgpu,
    oomfuzz,
    sweep,
    training_script,
    write,
)

pytestmark = needs_vgpu

LIBRARIES = COMMAND.parents[1] / "lib/oomfuzz"
INTERPOSER = COMMAND.parents[1] / "tests/libinterposer.so"

MEASURE = """
import torch
def mib(): return [count >> 20 for count in torch.cuda.mem_get_info()]
def fits(size):
    try:
        torch.empty(size << 20, dtype=torch.uint8, device="cuda")
    except torch.OutOfMemoryError:
        return False
    finally:
        torch.cuda.empty_cache()
    return True
print(*mib(), torch.cuda.get_device_properties(0).total_memory >> 20, fits(700), fits(820))
torch.optim.SGD([torch.ones(1, requires_grad=True)]).step()
print(*mib(), fits(400), fits(700))
"""
LIMITS = ["--capacity", "1000MiB", "--reserve", "200MiB", "--neighbour", "300MiB@1"]
MEASURED = ["800 1000 1000 True False", "500 1000 True False"]


@pytest.mark.parametrize("mode", MODES)
def test_capacity_reserve_and_a_late_neighbour_in_a_plain_run(tmp_path, mode):
    script = write(tmp_path / "measure.py", MEASURE)
    assert oomfuzz("exec", *mode_options(mode), *LIMITS, script).out.splitlines() == MEASURED


def test_the_shim_shrinks_a_card_that_it_did_not_make(tmp_path):
    """`cuda` takes the stand-in for a driver here, so only the shim knows of the limits."""
    environment = {
        **ENVIRONMENT,
        "LD_LIBRARY_PATH": str(LIBRARIES / "vgpu"),
        "LD_PRELOAD": "liboomfuzz_vgpu.so",
    }
    script = write(tmp_path / "measure.py", MEASURE)
    out = oomfuzz("exec", "--device", "cuda", *LIMITS, script, env=environment).out
    assert out.splitlines() == MEASURED


def test_a_neighbours_oom_is_judged_at_its_step(tmp_path):
    body = "for _ in range(3): step(); torch.empty(1 << 27, device=DEV); torch.cuda.empty_cache()"
    words = ["--fault", "none", "--capacity", "1GiB", "--neighbour", "600MiB@2"]
    (trial,) = sweep("--device", "vgpu", *words, training_script(tmp_path, body))["trials"]
    assert (trial["fired"], trial["bytes"], trial["truth"]["step"]) == (True, 1 << 29, 2)


@pytest.mark.parametrize("first", ["shim", "interposer"])
def test_the_shim_works_beside_another_interposer(tmp_path, first):
    log = tmp_path / "log"
    preload = (
        f"{INTERPOSER}:{LIBRARIES}/liboomfuzz_shim.so" if first == "interposer" else INTERPOSER
    )
    environment = {**ENVIRONMENT, "LD_PRELOAD": str(preload), "INTERPOSER_LOG": str(log)}
    scenario = ["--scenario", "shared_gpu", "--device", "vgpu", "--writable", tmp_path]

    (trial,) = sweep(*scenario, env=environment)["trials"]
    assert trial["nth"] == 4
    assert ("9.07 GiB is free" in trial["error"]["message"]) == (first == "interposer")
    assert log.read_text().split()[0] == str(2782 << 20)

    injected = sweep(*scenario, "--fault", "once", "--", "--size", 100, env=environment)["trials"]
    assert {trial["error"]["type"] for trial in injected} == {"OutOfMemoryError"}

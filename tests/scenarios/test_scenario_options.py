"""Scenarios with options of the user's."""

import shlex

from running import needs_vgpu, run, sweep


@needs_vgpu
def test_the_impossible_request_gives_the_fields_figures_and_replays(tmp_path):
    result = sweep(
        "--scenario", "backward_hook", "--device", "vgpu", "--fault", "none", "--", "--impossible"
    )
    (trial,) = result["trials"]
    assert trial["fired"]
    assert trial["truth"] == result["points"][trial["nth"] - 1]["truth"]
    assert trial["attribution"]["raw"] == "forward_fc8"
    for figure in ("3725.29 GiB", "40.66 MiB is allocated", "3.34 MiB is reserved"):
        assert figure in trial["error"]["message"]
    replayed = run(shlex.split(result["findings"][0]["replay"]), 0, cwd=tmp_path)
    assert "state is thread-local" in replayed.out


def test_a_phase_with_no_allocation_says_so():
    result = sweep("--scenario", "backward", "--phase", "zero_grad", status=3)
    assert "No allocation matches --phase zero_grad" in result.out
    assert result["trials"] == []


def test_all_scenarios_make_one_report():
    result = sweep("--scenario", "all", "--sample", 1)
    names = [each["scenario"] for each in result["runs"]]
    assert {"forward", "backward_hook", "two_devices"} <= set(names)
    assert [trial["run"] for trial in result["trials"]] == list(range(len(names)))

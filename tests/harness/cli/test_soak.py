"""A long sweep wears nothing out."""

import json
import os
import subprocess
import time
from pathlib import Path

import pytest
from leftovers import leftovers, marked
from running import COMMAND, SOURCE, training_script

pytestmark = pytest.mark.slow

PROGRAM = """
model = nn.Sequential(*(nn.Linear(4, 4) for _ in range(40)))
optimizer = torch.optim.Adam(model.parameters())
for _ in range(20): step()
"""


def descriptors(folder):
    """The most that any process of the sweep has open."""
    counts = [0]
    for process in leftovers(folder):
        if process.parent == Path("/proc") and (process / "fd").exists():
            try:
                counts.append(len(os.listdir(process / "fd")))
            except OSError:
                continue
    return max(counts)


def soak(folder):
    tool, report = SOURCE / "examples/last_layer.py", folder / "run.json"
    words = (
        "--device",
        "cpu",
        "--steps",
        "20",
        "--sample",
        "10000",
        "--tool",
        tool,
        "--json",
        report,
    )
    counts = []
    script = training_script(folder, PROGRAM)
    with subprocess.Popen([COMMAND, *words, script], env=marked(folder)) as command:
        while command.poll() is None:
            time.sleep(0.5)
            if (folder / "run.json.journal").exists():
                counts.append(descriptors(folder))
    assert command.returncode == 1 and leftovers(folder) == []
    result = json.loads(report.read_text())
    assert sum(trial["fired"] for trial in result["trials"]) == 10000
    half = len(counts) // 2
    print(f"descriptors: {max(counts[:half])}, then {max(counts[half:])}")
    assert 0 < max(counts[half:]) <= max(counts[:half]) + 4  # a branch's pipes come and go
    return result["findings"]


def test_ten_thousand_trials_leak_no_descriptor_and_find_the_same_twice(tmp_path):
    assert soak(tmp_path) == soak(tmp_path) != []

"""Measure a forked trial against one in a new process, on the same points of a small MLP."""

import json
import statistics
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

TARGET = 20
PROGRAM = Path(__file__).with_name("small_mlp.py")


def seconds_per_trial(command: str, device: str, isolation: str) -> float:
    """From the order for a trial to its exit, averaged over a sample, one job at a time."""
    with TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        options = f"--device {device} --isolation {isolation} --sample 8 --jobs 1".split()
        subprocess.run(
            [command, *options, "--json", report, PROGRAM], check=True, stdout=subprocess.DEVNULL
        )
        trials = json.loads(report.read_text())["trials"]
    if not all(trial["fired"] for trial in trials):
        raise SystemExit("a fault did not fire, so the figures would mean nothing")
    return statistics.mean(float(trial["seconds"]) for trial in trials)


def main(command: str) -> int:
    listed = subprocess.run([command, "list"], check=True, capture_output=True, text=True).stdout
    print(f"device  fork (ms)  process (ms)  ratio (target: over {TARGET})")
    ratios = []
    for device in ("cpu", "vgpu") if "vgpu" in listed else ("cpu",):
        fork, process = (seconds_per_trial(command, device, way) for way in ("fork", "process"))
        ratios.append(process / fork)
        print(f"{device:<6}  {1000 * fork:>9.0f}  {1000 * process:>12.0f}  {ratios[-1]:>5.0f}")
    return 0 if min(ratios) > TARGET else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))

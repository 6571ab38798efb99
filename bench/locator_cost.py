"""What the locator adds to a ResNet-18 training step. Fails above 3%.

Its cost is far below the noise of a real step, but does not depend on the tensors' sizes. So it is
taken from steps on the meta device, which computes nothing, with and without the locator.
"""

import statistics
import sys
import time
from pathlib import Path

import torch
import torchvision  # type: ignore[import-untyped]

sys.path.insert(0, str(Path(__file__).parents[1] / "python"))
from oomfuzz import locator

BATCH = (8, 3, 224, 224)


def step_seconds(device: str, steps: int, watched: bool = False) -> float:
    with torch.device(device):
        model, images = torchvision.models.resnet18(), torch.randn(BATCH)
    if watched:
        locator.watch(model)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    times = []
    for _ in range(steps):
        start = time.perf_counter()
        optimizer.zero_grad()
        model(images).sum().backward()
        optimizer.step()
        if device == "cuda":
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.quantiles(times[1:], n=10)[0]


real_device = "cuda" if torch.cuda.is_available() else "cpu"
real = step_seconds(real_device, 12)
plain = step_seconds("meta", 200)
added = step_seconds("meta", 200, watched=True) - plain
print(f"a step on {real_device}: {real * 1e3:.1f} ms")
print(f"the locator adds: {added * 1e3:.2f} ms, or {added / real:.2%}")
sys.exit(added > 0.03 * real)

"""What the locator adds to a ResNet-18 training step. Fails above 3%.

Its cost is far below the noise of a real step, but does not depend on the tensors' sizes. So it is
taken from a ResNet-18 that is one channel wide, with and without the locator.
"""

import multiprocessing
import statistics
import sys
import time
from pathlib import Path

import torch
import torchvision  # type: ignore[import-untyped]

sys.path.insert(0, str(Path(__file__).parents[1] / "python"))
from oomfuzz import locator

BATCH = (8, 3, 224, 224)


def make_narrow(model: torch.nn.Module) -> None:
    for tensor in (*model.parameters(), *model.buffers()):
        tensor.data = tensor.data[(slice(1),) * min(tensor.dim(), 2)].clone()


def step_seconds(device: str, steps: int, narrow: bool = False, watched: bool = False) -> float:
    with torch.device(device):
        model = torchvision.models.resnet18()
        images = torch.randn((2, 1, 32, 32) if narrow else BATCH)
    if narrow:
        make_narrow(model)
    if watched:
        locator.watch(model)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    times = []
    for _ in range(steps):
        start = time.perf_counter()
        optimizer.zero_grad()
        model(images).square().mean().backward()
        optimizer.step()
        if device == "cuda":
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.quantiles(times[1:], n=10)[0]


def narrow_step_seconds(watched: bool) -> float:
    """In a process of its own, since the locator cannot be taken off again."""
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply(step_seconds, ("cpu", 30, True, watched))


# The sides take turns, so that the machine's drift falls on both.
added = statistics.median(narrow_step_seconds(True) - narrow_step_seconds(False) for _ in range(21))
real_device = "cuda" if torch.cuda.is_available() else "cpu"
real = step_seconds(real_device, 12)
print(f"a step on {real_device}: {real * 1e3:.1f} ms")
print(f"the locator adds: {added * 1e3:.2f} ms, or {added / real:.2%}")
if added <= 0:
    sys.exit("that is noise: measure again on an idle machine")
sys.exit(added > 0.03 * real)

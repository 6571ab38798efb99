"""Training runs in a worker thread fed by a queue; a failed batch is retried there once the except
block has ended.

Expect: none
"""

import queue
from concurrent.futures import ThreadPoolExecutor

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)


def trainer(inbox):
    model = nn.Sequential(nn.Linear(16, 64), nn.Softplus(), nn.Linear(64, 1)).to(device)
    opt = torch.optim.Adamax(model.parameters(), lr=1e-2)
    steps = 0
    for x, y in iter(inbox.get, None):
        failures = 0
        while True:
            opt.zero_grad()
            try:
                F.smooth_l1_loss(model(x.to(device)), y.to(device)).backward()
                break
            except torch.cuda.OutOfMemoryError:
                failures += 1
                if failures > 2:
                    raise
        opt.step()
        steps += 1
    return steps


inbox = queue.Queue()
for _ in range(6):
    inbox.put((torch.randn(128, 16), torch.randn(128, 1)))
inbox.put(None)
with ThreadPoolExecutor(1) as pool:
    print("steps:", pool.submit(trainer, inbox).result())

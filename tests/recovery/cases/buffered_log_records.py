"""Logs the OOM to a buffering MemoryHandler; the buffered record's exc_info holds the failed
activations for the rest of the run.

Expect: leak
"""

import logging
import logging.handlers

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)

log = logging.getLogger("job")
log.propagate = False
log.addHandler(
    logging.handlers.MemoryHandler(
        1000, flushLevel=logging.CRITICAL, target=logging.StreamHandler()
    )
)

model = nn.Sequential(
    nn.Linear(16, 128), nn.ReLU(), nn.Linear(128, 64), nn.ReLU(), nn.Linear(64, 3)
).to(device)
opt = torch.optim.Adam(model.parameters(), lr=1e-3)


def backprop(x, y):
    logits = model(x)
    loss = F.cross_entropy(logits, y)
    loss.backward()


for step in range(6):
    x, y = torch.randn(256, 16, device=device), torch.randint(3, (256,), device=device)
    try:
        backprop(x, y)
    except torch.cuda.OutOfMemoryError:
        log.exception("skipping step %d", step)
    else:
        opt.step()
    opt.zero_grad()

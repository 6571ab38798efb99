"""Logs the OOM with exc_info, keeps the traceback as text only, and redoes the step with activation
checkpointing on.

Expect: none
"""

import logging
import traceback

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)

logging.basicConfig(level=logging.INFO)
log = logging.getLogger("train")


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.block = nn.Sequential(nn.Linear(24, 64), nn.GELU(), nn.Linear(64, 24))
        self.head = nn.Linear(24, 2)
        self.recompute = False

    def forward(self, x):
        h = checkpoint(self.block, x, use_reentrant=False) if self.recompute else self.block(x)
        return self.head(x + h)


net = Net().to(device)
opt = torch.optim.AdamW(net.parameters(), lr=3e-3)
incidents = []
for step in range(6):
    x, y = torch.randn(128, 24, device=device), torch.randint(2, (128,), device=device)
    while True:
        opt.zero_grad()
        try:
            F.cross_entropy(net(x), y).backward()
            break
        except torch.cuda.OutOfMemoryError as e:
            if net.recompute:
                raise RuntimeError("out of memory even with checkpointing") from e
            log.warning("step %d: turning checkpointing on", step, exc_info=True)
            incidents.append(traceback.format_exc())
            net.recompute = True
    opt.step()
log.info("%d incidents", len(incidents))

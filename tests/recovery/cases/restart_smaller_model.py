"""Tries widths from large to small; an OOM anywhere discards the run and starts again from the same
seed.

Expect: none
"""

import gc

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)


def run(width):
    torch.manual_seed(7)
    model = nn.Sequential(nn.Linear(12, width), nn.ReLU(), nn.Linear(width, 1)).to(device)
    opt = torch.optim.Adam(model.parameters())
    sched = torch.optim.lr_scheduler.OneCycleLR(opt, max_lr=0.02, total_steps=6)
    for _ in range(6):
        x = torch.randn(96, 12, device=device)
        opt.zero_grad()
        F.mse_loss(model(x), x[:, :1]).backward()
        opt.step()
        sched.step()
    return model


for width in (96, 48, 24):
    try:
        best = run(width)
        break
    except torch.cuda.OutOfMemoryError:
        print(f"width {width} is too large")
    gc.collect()
    torch.cuda.empty_cache()
else:
    raise SystemExit("no width fits")
print(best)

"""Accumulate over a stream of micro-batches; an OOM drops the window so far and starts another.

Expect: none
"""

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
data = [(torch.randn(16, 8, device=device), torch.randn(16, 1, device=device)) for _ in range(6)]
model = nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 1)).to(device)
opt = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)

accumulated = 0
for x, y in data * 2:
    try:
        (F.mse_loss(model(x), y) / 2).backward()
    except torch.OutOfMemoryError:
        opt.zero_grad()
        accumulated = 0
        continue
    accumulated += 1
    if accumulated == 2:
        opt.step()
        opt.zero_grad()
        accumulated = 0

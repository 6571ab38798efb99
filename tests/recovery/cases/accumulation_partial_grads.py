"""Retries a micro-batch during accumulation; gradients that the failed backward had already added
are counted twice.

Expect: wrong_state
"""

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)

model = nn.Sequential(
    nn.Linear(16, 64), nn.Tanh(), nn.Linear(64, 32), nn.Tanh(), nn.Linear(32, 2)
).to(device)
opt = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
ACCUM = 2

for i in range(6 * ACCUM):
    x = torch.randn(64, 16, device=device)
    for _attempt in range(3):
        try:
            (F.mse_loss(model(x), x[:, :2]) / ACCUM).backward()
            break
        except torch.cuda.OutOfMemoryError:
            torch.cuda.empty_cache()
    if (i + 1) % ACCUM == 0:
        opt.step()
        opt.zero_grad()

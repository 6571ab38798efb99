"""Recurses with more chunks from inside the except block, so the traceback keeps the failed
attempt's activations alive.

Expect: leak
"""

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)

model = nn.Sequential(
    nn.Linear(16, 128), nn.Tanh(), nn.Linear(128, 128), nn.Tanh(), nn.Linear(128, 1)
).to(device)
opt = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)


def gradients(x, y, chunks=1):
    opt.zero_grad()
    try:
        for a, b in zip(x.chunk(chunks), y.chunk(chunks), strict=False):
            (F.mse_loss(model(a), b) / chunks).backward()
    except torch.cuda.OutOfMemoryError:
        if chunks >= 8:
            raise
        torch.cuda.empty_cache()
        gradients(x, y, chunks * 2)


for _ in range(6):
    gradients(torch.randn(256, 16, device=device), torch.randn(256, 1, device=device))
    opt.step()

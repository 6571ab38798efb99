"""Doubles the number of accumulation chunks after an OOM and redoes the whole batch, weighting
uneven chunks.

Expect: none
"""

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)


def accumulate(model, x, y, chunks):
    for xs, ys in zip(x.chunk(chunks), y.chunk(chunks), strict=False):
        (F.cross_entropy(model(xs), ys, reduction="sum") / len(x)).backward()


model = nn.Sequential(nn.Linear(16, 48), nn.LayerNorm(48), nn.Tanh(), nn.Linear(48, 5)).to(device)
opt = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9, weight_decay=1e-3)
chunks, step = 1, 0
xs, ys = torch.randn(6, 101, 16, device=device), torch.randint(5, (6, 101), device=device)
while step < 6:
    model.zero_grad()
    try:
        accumulate(model, xs[step], ys[step], chunks)
    except torch.cuda.OutOfMemoryError:
        if chunks >= 16:
            raise
        chunks *= 2
        continue
    opt.step()
    step += 1

"""Retry in half batches under autocast, with a GradScaler.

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
scaler = torch.amp.GradScaler(device, init_scale=128.0, growth_interval=2)
scaler.scale(torch.zeros((), device=device))  # its lazy set-up must not fail half-way


def scaled_backward(x, y, pieces):
    opt.zero_grad()
    for xs, ys in zip(x.chunk(pieces), y.chunk(pieces), strict=True):
        with torch.autocast(device):
            loss = F.mse_loss(model(xs), ys) / pieces
        scaler.scale(loss).backward()


for x, y in data:
    fitted = True
    try:
        scaled_backward(x, y, pieces=1)
    except torch.OutOfMemoryError:
        fitted = False
    if not fitted:
        scaled_backward(x, y, pieces=2)
    scaler.step(opt)
    scaler.update()

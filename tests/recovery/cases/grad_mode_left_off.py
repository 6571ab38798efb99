"""Validation turns grad mode off by hand; an OOM skips turning it back on, and the next backward
raises.

Expect: stale_context, secondary_error
"""

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)

model = nn.Sequential(nn.Linear(16, 64), nn.ReLU(), nn.Linear(64, 3)).to(device)
opt = torch.optim.Adam(model.parameters(), lr=1e-2)
vx, vy = torch.randn(256, 16, device=device), torch.randint(3, (256,), device=device)


def accuracy():
    torch.set_grad_enabled(False)
    value = (model(vx).argmax(1) == vy).float().mean().item()
    torch.set_grad_enabled(True)
    return value


for step in range(6):
    x, y = torch.randn(64, 16, device=device), torch.randint(3, (64,), device=device)
    opt.zero_grad()
    F.cross_entropy(model(x), y).backward()
    opt.step()
    if step % 2 == 0:
        try:
            print("accuracy", accuracy())
        except torch.cuda.OutOfMemoryError:
            print("validation does not fit, carrying on")

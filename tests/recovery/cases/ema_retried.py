"""Retries a half-finished in-place EMA update, so the first tensors are averaged twice.

Expect: wrong_state
"""

import copy

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)


def with_retry(fn):
    def wrapper(*args):
        try:
            return fn(*args)
        except torch.OutOfMemoryError:
            pass
        torch.cuda.empty_cache()
        return fn(*args)

    return wrapper


@with_retry
@torch.no_grad()
def update_ema(ema, model):
    for e, p in zip(ema.parameters(), model.parameters(), strict=False):
        e.copy_(0.8 * e + 0.2 * p)


model = nn.Sequential(nn.Linear(16, 32), nn.ReLU(), nn.Linear(32, 16)).to(device)
ema = copy.deepcopy(model).requires_grad_(False)
opt = torch.optim.Adam(model.parameters(), lr=0.05)
for _ in range(6):
    x = torch.randn(64, 16, device=device)
    opt.zero_grad()
    F.mse_loss(model(x), x).backward()
    opt.step()
    update_ema(ema, model)

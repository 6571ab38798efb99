"""Retry a step whose try also covers the metrics after optimizer.step().

Faulty: an OOM in the metrics trains on the batch twice.

Expect: wrong_state
"""

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
data = [(torch.randn(16, 8, device=device), torch.randn(16, 1, device=device)) for _ in range(7)]


def make_model():
    return nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 1)).to(device)


model = make_model()
opt = torch.optim.SGD(model.parameters(), lr=0.05)


def train_step(x, y):
    opt.zero_grad()
    out = model(x)
    F.mse_loss(out, y).backward()
    opt.step()
    return (out.detach() - y).abs().mean().item()


for x, y in data:
    for _ in range(3):
        try:
            print("mae", train_step(x, y))
            break
        except torch.OutOfMemoryError:
            print("OOM, retrying")

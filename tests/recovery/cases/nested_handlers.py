"""Nested handlers: a failed forward is retried in halves, a failed backward skips the batch.

Correct. The outer try's first allocation is caught by the
inner handler, so it is no reference for the outer one.

Expect: none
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
opt = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)


def predict(x):
    try:
        return model(x)
    except torch.OutOfMemoryError:
        print("OOM in forward, splitting")
    return torch.cat([model(half) for half in x.chunk(2)])


for x, y in data:
    opt.zero_grad()
    try:
        F.mse_loss(predict(x), y).backward()
    except torch.OutOfMemoryError:
        print("OOM, skipping batch")
        continue
    opt.step()

"""Compute one batch's gradients on the CPU, in a copy of the model that is then dropped.

Expect: none
"""

import copy

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
data = [(torch.randn(16, 8, device=device), torch.randn(16, 1, device=device)) for _ in range(6)]
model = nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 1)).to(device)
opt = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)


def backward_on_cpu(x, y):
    opt.zero_grad()
    twin = copy.deepcopy(model).cpu()
    F.mse_loss(twin(x.cpu()), y.cpu()).backward()
    for mine, theirs in zip(model.parameters(), twin.parameters(), strict=True):
        mine.grad = theirs.grad.to(device)


for x, y in data:
    opt.zero_grad()
    on_device = True
    try:
        F.mse_loss(model(x), y).backward()
    except torch.OutOfMemoryError:
        on_device = False
    if not on_device:
        backward_on_cpu(x, y)
    opt.step()

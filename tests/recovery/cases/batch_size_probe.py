"""Probe for the largest batch before training, and drop the probe's gradients.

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


def fits(size):
    try:
        model(torch.zeros(size, 8, device=device)).sum().backward()
        return True
    except torch.OutOfMemoryError:
        return False
    finally:
        model.zero_grad()


size = 2
while size < 16 and fits(size * 2):
    size *= 2
print("batch size", size)

for x, y in data:
    F.mse_loss(model(x[:size]), y[:size]).backward()
    opt.step()
    opt.zero_grad()

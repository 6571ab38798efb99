"""A gradient penalty: the second backward runs nodes that the first one made."""

import torch
from loop import DEVICE, STEPS
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(8, 8, bias=False), nn.Tanh(), nn.Linear(8, 1, bias=False))
optimizer = torch.optim.SGD(model.to(DEVICE).parameters(), lr=0.01)
for step in range(STEPS):
    optimizer.zero_grad()
    batch = torch.randn(4, 8, device=DEVICE, requires_grad=True)
    score = model(batch).sum()
    (slope,) = torch.autograd.grad(score, batch, create_graph=True)
    loss = score + slope.square().sum()
    loss.backward()
    optimizer.step()
    print(f"step {step}: loss {loss.item():.4f}")

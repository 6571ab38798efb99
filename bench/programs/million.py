"""Over a million allocations, each with a module, an operator and a source line."""

import torch
from torch import nn

blocks = nn.Sequential(*(nn.Linear(4, 4) for _ in range(100)))
model = nn.Sequential()
model.add_module("a_stack_of_blocks", blocks)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
for _ in range(2600):
    optimizer.zero_grad()
    model(torch.ones(2, 4)).sum().backward()
    optimizer.step()

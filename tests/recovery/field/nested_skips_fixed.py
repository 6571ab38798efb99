"""Correct: the outer handler has one allocation of its own, and skips as the inner one does.

Expect: none
"""

import torch
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(16, 32), nn.ReLU(), nn.Linear(32, 4)).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 1, 0.9)


def learn(x):
    try:
        model(x).square().mean().backward()
    except torch.OutOfMemoryError:
        return False
    return True


for batch in torch.randn(6, 8, 16):
    optimizer.zero_grad()
    try:
        has_learnt = learn(batch.cuda())
    except torch.OutOfMemoryError:
        has_learnt = False
    if has_learnt:
        optimizer.step()
        scheduler.step()

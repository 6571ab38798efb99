"""Correct: the function hands its arguments on as `locals()`, which oomfuzz must not disturb.

Expect: none
"""

import torch
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(16, 32), nn.ReLU(), nn.Linear(32, 4)).cuda().eval()


@torch.no_grad()
def score(x, scale):
    return model(x.cuda()).cpu() * scale


def predict(x, scale):
    options = locals()
    try:
        return score(**options)
    except torch.OutOfMemoryError:
        pass
    return score(**options)


for _ in range(3):
    print(predict(torch.randn(24, 16), 2).sum())

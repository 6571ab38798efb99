"""Correct, but its output goes nowhere, and a count of the OOMs is no result.

Expect: none
Verdict: not_judged
"""

import torch
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(16, 32), nn.ReLU(), nn.Linear(32, 4)).cuda().eval()
ooms = 0


@torch.no_grad()
def warm_up(x):
    global ooms
    try:
        model(x.cuda())
        return
    except torch.OutOfMemoryError:
        ooms += 1
    model(x.cuda())


for _ in range(3):
    warm_up(torch.randn(24, 16))

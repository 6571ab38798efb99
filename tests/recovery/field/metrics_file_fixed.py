"""Correct: each part counts by its rows.

Expect: none
"""

import json
from pathlib import Path

import torch
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(16, 32), nn.ReLU(), nn.Linear(32, 4)).cuda().eval()


@torch.no_grad()
def score(x):
    return model(x.cuda()).square().mean().item()


def report(x, name):
    try:
        Path(name).write_text(json.dumps({"error": round(score(x), 4)}))
        return
    except torch.OutOfMemoryError:
        pass
    parts = x.split(16)
    Path(name).write_text(
        json.dumps({"error": round(sum(score(p) * len(p) for p in parts) / 30, 4)})
    )


for number in range(3):
    report(torch.randn(30, 16) * torch.linspace(1, 2, 30)[:, None], f"{number}.json")

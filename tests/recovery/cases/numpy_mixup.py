"""Mixup and noise drawn from a numpy Generator and `random` inside the try; a retry just draws a
new augmentation.

Expect: none
"""

import random

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)

random.seed(1)
rng = np.random.default_rng(1)
features = rng.normal(size=(512, 16)).astype("float32")
labels = rng.integers(4, size=512)
model = nn.Sequential(nn.Linear(16, 64), nn.ReLU(), nn.Linear(64, 4)).to(device)
opt = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.8)


def mixup_backward(rows):
    x, y = torch.tensor(features[rows], device=device), torch.tensor(labels[rows], device=device)
    x = x * random.uniform(0.8, 1.2)
    lam = float(rng.beta(2, 2))
    order = torch.tensor(rng.permutation(len(rows)), device=device)
    logits = model(lam * x + (1 - lam) * x[order])
    (lam * F.cross_entropy(logits, y) + (1 - lam) * F.cross_entropy(logits, y[order])).backward()


for step in range(6):
    rows = rng.choice(512, 96, replace=False)
    for _attempt in range(3):
        opt.zero_grad()
        try:
            mixup_backward(rows)
            break
        except torch.cuda.OutOfMemoryError:
            print("retrying step", step)
    else:
        raise SystemExit("out of memory three times running")
    opt.step()

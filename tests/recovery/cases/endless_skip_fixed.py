"""Skip batches of an endless stream, but not more than five in a row.

Expect: none
Options: --fault persistent
"""

import itertools

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
data = [(torch.randn(16, 8, device=device), torch.randn(16, 1, device=device)) for _ in range(6)]
model = nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 1)).to(device)
opt = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)

stream = itertools.cycle(data)
step = skipped = 0
while step < 6:
    x, y = next(stream)
    opt.zero_grad()
    try:
        F.mse_loss(model(x), y).backward()
    except torch.OutOfMemoryError:
        skipped += 1
        if skipped > 5:
            raise
        continue
    skipped = 0
    opt.step()
    step += 1

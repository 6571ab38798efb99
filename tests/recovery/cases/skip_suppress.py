"""Skip a batch through contextlib.suppress, with no try statement in the script.

Expect: none
"""

from contextlib import suppress

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
data = [(torch.randn(16, 8, device=device), torch.randn(16, 1, device=device)) for _ in range(6)]
model = nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 1)).to(device)
opt = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)

for x, y in data:
    opt.zero_grad()
    complete = False
    with suppress(torch.OutOfMemoryError):
        F.mse_loss(model(x), y).backward()
        complete = True
    if complete:
        opt.step()

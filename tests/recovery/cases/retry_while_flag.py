"""Retry in a while loop with a flag, drawing each batch before the try.

Expect: none
"""

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
model = nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 1)).to(device)
opt = torch.optim.RMSprop(model.parameters(), lr=0.01)

for _ in range(6):
    x = torch.randn(16, 8, device=device)
    done, attempts = False, 0
    while not done:
        attempts += 1
        try:
            opt.zero_grad()
            F.l1_loss(model(x), x.sum(dim=1, keepdim=True)).backward()
            done = True
        except Exception as error:
            if attempts == 3 or not isinstance(error, torch.OutOfMemoryError):
                raise
    opt.step()

"""Skip a batch through an object whose __exit__ swallows the error.

Expect: none
"""

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
data = [(torch.randn(16, 8, device=device), torch.randn(16, 1, device=device)) for _ in range(6)]
model = nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 1)).to(device)
opt = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)


class Guard:
    def __enter__(self):
        self.failed = False
        return self

    def __exit__(self, kind, error, traceback):
        self.failed = isinstance(error, torch.OutOfMemoryError)
        return self.failed


guard = Guard()
for x, y in data:
    with guard:
        F.mse_loss(model(x), y).backward()
    if not guard.failed:
        opt.step()
    opt.zero_grad()

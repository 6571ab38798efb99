"""Turn gradient checkpointing on after the first OOM, and leave it on.

Expect: none
"""

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
data = [(torch.randn(16, 8, device=device), torch.randn(16, 1, device=device)) for _ in range(6)]


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(8, 32), nn.Tanh())
        self.head = nn.Linear(32, 1)
        self.recompute = False

    def forward(self, x):
        h = checkpoint(self.body, x, use_reentrant=False) if self.recompute else self.body(x)
        return self.head(h)


model = Net().to(device)
opt = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
for x, y in data:
    while True:
        opt.zero_grad()
        try:
            F.mse_loss(model(x), y).backward()
            break
        except torch.OutOfMemoryError:
            if model.recompute:
                raise
            model.recompute = True
    opt.step()

"""Free the failed attempt with del, of names that an early OOM never bound.

Expect: secondary_error
"""

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
data = [(torch.randn(16, 8, device=device), torch.randn(16, 1, device=device)) for _ in range(6)]
model = nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 1)).to(device)
opt = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)


def train_step(x, y):
    opt.zero_grad()
    try:
        out = model(x)
        loss = F.mse_loss(out, y)
        loss.backward()
    except torch.OutOfMemoryError:
        del out, loss
        torch.cuda.empty_cache()
        return
    opt.step()


for x, y in data:
    train_step(x, y)

"""Split by recursion inside the except block, whose exception holds the failed activations.

Expect: leak
"""

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
data = [(torch.randn(256, 8, device=device), torch.randn(256, 1, device=device)) for _ in range(6)]
model = nn.Sequential(nn.Linear(8, 64), nn.Tanh(), nn.Linear(64, 1)).to(device)
opt = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)


def predict(x):
    try:
        return model(x)
    except torch.OutOfMemoryError:
        if len(x) == 1:
            raise
        return torch.cat([predict(half) for half in x.chunk(2)])


for x, y in data:
    opt.zero_grad()
    F.mse_loss(predict(x), y).backward()
    opt.step()

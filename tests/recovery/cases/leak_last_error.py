"""Keep the last error to raise in the end, and with it the failed attempt during the retry.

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


def backward(x, y):
    for _ in range(3):
        opt.zero_grad()
        try:
            return F.mse_loss(model(x), y).backward()
        except torch.OutOfMemoryError as error:
            last_error = error
    raise last_error


for x, y in data:
    backward(x, y)
    opt.step()

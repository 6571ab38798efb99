"""An inner handler turns the OOM into the program's own error; an outer one skips the batch.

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


class BatchTooLargeError(Exception):
    pass


def backward(x, y):
    try:
        F.mse_loss(model(x), y).backward()
    except torch.OutOfMemoryError as error:
        raise BatchTooLargeError(f"{len(x)} rows") from error


for x, y in data:
    opt.zero_grad()
    try:
        backward(x, y)
    except BatchTooLargeError as error:
        print("skipping", error)
        continue
    opt.step()

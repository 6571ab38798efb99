"""Retry through a decorator, whose last attempt is outside the try.

Expect: none
"""

import functools

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
data = [(torch.randn(16, 8, device=device), torch.randn(16, 1, device=device)) for _ in range(6)]
model = nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 1)).to(device)
opt = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)


def retry_on_oom(function):
    @functools.wraps(function)
    def wrapper(*args):
        try:
            return function(*args)
        except torch.OutOfMemoryError as error:
            print(f"{function.__name__}: {error}")
        torch.cuda.empty_cache()
        return function(*args)

    return wrapper


@retry_on_oom
def forward_backward(x, y):
    opt.zero_grad()
    loss = F.mse_loss(model(x), y)
    loss.backward()
    return loss.item()


for x, y in data:
    print("loss", forward_backward(x, y))
    opt.step()

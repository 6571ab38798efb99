"""Restart through a decorator, with a new model, optimizer and scheduler and a smaller batch.

Expect: none
"""

import gc

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"


def largest_batch(*sizes):
    def decorate(function):
        def run():
            for size in sizes:
                try:
                    return function(size)
                except torch.OutOfMemoryError:
                    print(f"batch size {size} does not fit")
                gc.collect()
            raise SystemExit("no batch size fits")

        return run

    return decorate


@largest_batch(32, 16, 8)
def train(batch_size):
    torch.manual_seed(0)
    x, y = torch.randn(192, 8, device=device), torch.randn(192, 1, device=device)
    model = nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 1)).to(device)
    opt = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
    scheduler = torch.optim.lr_scheduler.LinearLR(opt, 1.0, 0.1, len(x) // batch_size)
    for xs, ys in zip(x.split(batch_size), y.split(batch_size), strict=True):
        opt.zero_grad()
        F.mse_loss(model(xs), ys).backward()
        opt.step()
        scheduler.step()


train()

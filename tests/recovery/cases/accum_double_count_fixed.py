"""Gradient accumulation that replays the whole window after an OOM.

A failed backward() cannot be subtracted out, so all gradients are dropped and
the window starts again. optimizer.step() is outside the try on purpose.
Contract: same final state as a run without an OOM.

Expect: none
"""

import argparse

import torch
from torch import nn

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
MAX_TRIES = 3


def accumulate(model, window):
    for _ in range(MAX_TRIES):
        try:
            for x, y in window:
                (nn.functional.mse_loss(model(x), y) / len(window)).backward()
            return
        except torch.OutOfMemoryError:
            print("OOM, replaying window")
        model.zero_grad(set_to_none=True)
        torch.cuda.empty_cache()
    raise torch.OutOfMemoryError("out of memory, giving up")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--steps", type=int, default=3)
    parser.add_argument("--accum", type=int, default=3)
    parser.add_argument("--lr", type=float, default=0.1)
    args = parser.parse_args()

    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(16, 32), nn.Tanh(), nn.Linear(32, 4)).to(DEVICE)
    optimizer = torch.optim.SGD(model.parameters(), lr=args.lr)
    data = [
        [(torch.randn(8, 16).to(DEVICE), torch.randn(8, 4).to(DEVICE)) for _ in range(args.accum)]
        for _ in range(args.steps)
    ]
    for window in data:
        accumulate(model, window)
        optimizer.step()
        optimizer.zero_grad()
    print("checksum", sum(p.double().abs().sum().item() for p in model.parameters()))


if __name__ == "__main__":
    main()

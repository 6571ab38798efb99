"""Gradient accumulation that retries a micro-batch after an OOM.

Wrong: backward() writes .grad layer by layer. If it fails part-way, the late
layers already hold this micro-batch's gradient, and the retry adds it again.
Nothing crashes; the weights are silently different.

Expect: wrong_state
"""

import argparse

import torch
from torch import nn

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
MAX_TRIES = 3


def accumulate(model, window):
    for x, y in window:
        for _ in range(MAX_TRIES):
            try:
                (nn.functional.mse_loss(model(x), y) / len(window)).backward()
                break
            except torch.OutOfMemoryError:
                print("OOM, retrying micro-batch")
                torch.cuda.empty_cache()
        else:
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

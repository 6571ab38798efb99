"""Two large tensors and their sum, over and over. Each new sum is made before the last is freed."""

import argparse

import torch

parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=27_000)
size = parser.parse_args().size

x = torch.ones(size, size, device="cuda")
y = torch.ones(size, size, device="cuda")
for _ in range(3):
    z = x + y
torch.cuda.synchronize()

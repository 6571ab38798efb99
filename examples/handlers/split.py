"""Split a batch into ever smaller pieces, which add up to the same gradient.

Expect: none
"""

import torch
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
batches = [(x, x[:, :1]) for x in torch.randn(6, 16, 8, device=device)]
model = nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 1)).to(device)
optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)


def compute_gradients(x: torch.Tensor, y: torch.Tensor) -> None:
    size = len(x)
    while True:
        optimizer.zero_grad()
        try:
            for xs, ys in zip(x.split(size), y.split(size), strict=True):
                (nn.functional.mse_loss(model(xs), ys) * len(xs) / len(x)).backward()
            return
        except torch.OutOfMemoryError:
            if size == 1:
                raise
            size //= 2


for x, y in batches:
    compute_gradients(x, y)
    optimizer.step()

"""Accumulate gradients, and replay the whole window if one micro-batch fails.

Expect: none
"""

import torch
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
windows = torch.randn(6, 2, 8, 8, device=device)  # steps, micro-batches, rows, features
model = nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 1)).to(device)
optimizer = torch.optim.SGD(model.parameters(), lr=0.05)

for window in windows:
    for attempts_left in (2, 1, 0):
        optimizer.zero_grad()  # a failed backward has added to some gradients and not to others
        try:
            for x in window:
                (nn.functional.mse_loss(model(x), x[:, :1]) / len(window)).backward()
            break
        except torch.OutOfMemoryError:
            if not attempts_left:
                raise
    optimizer.step()

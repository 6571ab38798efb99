"""A retry that looks right and is not. docs/tutorial.md mends it."""

import torch
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
batches = [(x, x[:, :1]) for x in torch.randn(6, 16, 8, device=device)]
model = nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 1)).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)


for x, y in batches:
    optimizer.zero_grad()
    for attempts_left in (1, 0):
        try:
            nn.functional.mse_loss(model(x), y).backward()
            break
        except torch.OutOfMemoryError:
            if not attempts_left:
                raise
    optimizer.step()

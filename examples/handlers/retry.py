"""Try the same batch again, for memory that another process took for a moment.

Expect: none
"""

import torch
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
batches = [(x, x[:, :1]) for x in torch.randn(6, 16, 8, device=device)]
model = nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 1)).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)


def compute_gradients(x: torch.Tensor, y: torch.Tensor, attempts: int = 3) -> None:
    for attempt in range(1, attempts + 1):
        optimizer.zero_grad()
        try:
            nn.functional.mse_loss(model(x), y).backward()  # forward too: backward frees the graph
            return
        except torch.OutOfMemoryError:
            if attempt == attempts:
                raise
        torch.cuda.empty_cache()  # after the except block, which keeps the failed attempt alive


for x, y in batches:
    compute_gradients(x, y)
    optimizer.step()

"""Start again with half the batch size, rebuilding all that training changes.

Expect: none
"""

import torch
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"


def train(batch_size: int) -> nn.Module:
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 1)).to(device)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for _ in range(6):
        x = torch.randn(batch_size, 8, device=device)
        optimizer.zero_grad()
        nn.functional.mse_loss(model(x), x[:, :1]).backward()
        optimizer.step()
    return model


batch_size = 32
while True:
    try:
        model = train(batch_size)
        break
    except torch.OutOfMemoryError:
        if batch_size == 1:
            raise
        batch_size //= 2

"""toma's batch decorator, around a function that builds all that it trains."""

import torch
from mlp import DEVICE
from toma import toma  # type: ignore[import-untyped]
from torch import nn


def train(batch_size: int) -> None:
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 1)).to(DEVICE)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for x in torch.randn(6, batch_size, 8, device=DEVICE):
        optimizer.zero_grad()
        nn.functional.mse_loss(model(x), x[:, :1]).backward()
        optimizer.step()


toma.batch(train, initial_batchsize=16)()

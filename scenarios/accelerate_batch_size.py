"""Accelerate's batch-size finder. Each attempt frees the last one's objects and builds its own."""

import torch
from accelerate import Accelerator, find_executable_batch_size  # type: ignore[import-untyped]
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

accelerator = Accelerator()


def train(batch_size: int) -> None:
    accelerator.free_memory()
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 1))
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    loader = DataLoader(TensorDataset(torch.randn(96, 8), torch.randn(96, 1)), batch_size)
    model, optimizer, loader = accelerator.prepare(model, optimizer, loader)
    for x, y in loader:
        optimizer.zero_grad()
        accelerator.backward(nn.functional.mse_loss(model(x), y))
        optimizer.step()


find_executable_batch_size(train, starting_batch_size=16)()

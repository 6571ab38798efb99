"""A training loop for the scenarios whose subject is the model."""

import torch
from torch import nn

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
STEPS = 3


def fit(model: nn.Module, *batch_shape: int) -> None:
    """SGD with momentum on random batches, towards an output of zero."""
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    for step in range(STEPS):
        optimizer.zero_grad()
        loss = model(torch.randn(batch_shape, device=DEVICE)).square().mean()
        loss.backward()
        optimizer.step()
        print(f"step {step}: loss {loss.item():.4f}")

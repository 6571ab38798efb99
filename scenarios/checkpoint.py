"""A reentrant checkpoint and a non-reentrant one, each round a layer and a function."""

import torch
from loop import DEVICE, fit
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint


class Block(nn.Module):
    def __init__(self, reentrant: bool) -> None:
        super().__init__()
        self.reentrant = reentrant
        self.linear = nn.Linear(8, 8, bias=False)

    def region(self, x: Tensor) -> Tensor:
        y: Tensor = self.linear(x.tanh())
        return y

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = checkpoint(self.region, x, use_reentrant=self.reentrant)
        return y


torch.manual_seed(0)
model = nn.Sequential(nn.Linear(8, 8, bias=False), Block(reentrant=True), Block(reentrant=False))
fit(model.to(DEVICE), 4, 8)

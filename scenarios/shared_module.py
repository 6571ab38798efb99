"""A layer that runs twice and has two names, and a weight that two layers share."""

import torch
from loop import DEVICE, fit
from torch import Tensor, nn


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encode = nn.Linear(8, 8, bias=False)
        self.cell = nn.Linear(8, 8)
        self.again = self.cell
        self.activation = nn.Tanh()
        self.decode = nn.Linear(8, 8, bias=False)
        self.decode.weight = self.encode.weight

    def forward(self, x: Tensor) -> Tensor:
        x = self.activation(self.cell(self.encode(x)))
        y: Tensor = self.decode(self.activation(self.again(x)))
        return y


torch.manual_seed(0)
fit(Model().to(DEVICE), 4, 8)

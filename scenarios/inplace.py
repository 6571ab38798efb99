"""Layers and a parent that overwrite their inputs, one of them through a view."""

import torch
from loop import DEVICE, fit
from torch import Tensor, nn


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.fc1 = nn.Linear(8, 8)
        self.relu = nn.ReLU(inplace=True)
        self.fc2 = nn.Linear(8, 8)
        self.gate = nn.SiLU(inplace=True)

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.relu(self.fc1(x))
        y: Tensor = self.fc2(hidden)
        y += hidden
        self.gate(y[:, :4])
        return y


torch.manual_seed(0)
fit(Model().to(DEVICE), 4, 8)

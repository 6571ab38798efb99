"""Leaves that return a tuple and a dict, where a hook may expect one tensor."""

import torch
from loop import DEVICE, fit
from torch import Tensor, nn


class Fork(nn.Module):
    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, None]:
        return x.sin(), x.cos(), None


class Moments(nn.Module):
    def forward(self, x: Tensor) -> dict[str, Tensor]:
        return {"mean": x.mean(0), "peak": x.amax(0)}


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.linear = nn.Linear(8, 8)
        self.fork = Fork()
        self.moments = Moments()

    def forward(self, x: Tensor) -> Tensor:
        sine, cosine, _ = self.fork(self.linear(x))
        moments: dict[str, Tensor] = self.moments(sine * cosine)
        return moments["mean"] + moments["peak"]


torch.manual_seed(0)
fit(Model().to(DEVICE), 4, 8)

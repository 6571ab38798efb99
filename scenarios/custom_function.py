"""An autograd.Function, whose backward is Python that runs on the engine's thread."""

from typing import Any

import torch
from loop import DEVICE, fit
from torch import Tensor, nn


class SwishFunction(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        ctx.save_for_backward(x)
        return x * x.sigmoid()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        x: Tensor = ctx.saved_tensors[0]
        gate = x.sigmoid()
        return gradient * (gate + x * gate * (1 - gate))


class Swish(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = SwishFunction.apply(x)
        return y


torch.manual_seed(0)
fit(nn.Sequential(nn.Linear(8, 16), Swish(), nn.Linear(16, 4)).to(DEVICE), 4, 8)

"""An allocation in a gradient hook on the ReLU after fc5."""

import torch
from mlp import DEVICE, MLP, scratch_shape, train

SHAPE = scratch_shape()


def allocate(gradient: torch.Tensor) -> None:
    torch.empty(SHAPE, device=gradient.device)


class Model(MLP):
    def after(self, number: int, x: torch.Tensor) -> torch.Tensor:
        if number == 5:
            x.register_hook(allocate)
        return x


train(Model().to(DEVICE))

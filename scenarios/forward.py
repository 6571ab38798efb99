"""An allocation in the model's own forward, between fc5 and fc6."""

import torch
from mlp import DEVICE, MLP, scratch_shape, train

SHAPE = scratch_shape()


class Model(MLP):
    def after(self, number: int, x: torch.Tensor) -> torch.Tensor:
        if number == 5:
            torch.empty(SHAPE, device=x.device)
        return x


train(Model().to(DEVICE))

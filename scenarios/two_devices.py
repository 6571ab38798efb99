"""fc1 to fc4 on one GPU and the rest on another, so backward runs on two autograd threads."""

import torch
from mlp import DEVICE, MLP, train

SECOND = torch.device("cuda:1") if DEVICE.type == "cuda" else DEVICE


class Model(MLP):
    def after(self, number: int, x: torch.Tensor) -> torch.Tensor:
        return x.to(SECOND) if number == 4 else x


model = Model()
for number, layer in enumerate(model.children(), start=1):
    layer.to(DEVICE if number <= 4 else SECOND)
train(model)

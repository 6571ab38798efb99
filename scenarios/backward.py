"""A plain backward, with no hook of the program's own."""

from mlp import DEVICE, MLP, train

train(MLP().to(DEVICE))

"""Four micro-batches to a step."""

from mlp import DEVICE, MLP, train

train(MLP().to(DEVICE), micro_batches=4)

"""Adam, whose first step allocates its state and whose later steps allocate temporaries."""

from mlp import DEVICE, MLP, train

train(MLP().to(DEVICE))

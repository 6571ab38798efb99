"""A loop that guards its forward against OOMs, and dies of one in zero_grad all the same."""

import torch
from mlp import BATCH, DEVICE, MLP, WIDTHS

model = MLP().to(DEVICE)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
for _ in range(3):
    # This launches no kernel, so nothing checks for an error until the gradients are cleared.
    batch = torch.empty(BATCH, WIDTHS[0], device=DEVICE)
    optimizer.zero_grad(set_to_none=False)
    batch.normal_()
    try:
        logits = model(batch)
    except RuntimeError as error:
        if "out of memory" not in str(error):
            raise
        logits = torch.cat([model(half) for half in batch.chunk(2)])
    logits.square().mean().backward()
    optimizer.step()
    del batch

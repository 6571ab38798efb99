"""The correct twin of ddp_skip: the ranks agree first, and all skip or none.

The try must hold no collective, or a rank could fail between two of them. DDP makes some in both
forward and backward, so those run under no_sync() and the gradients are averaged afterwards.
"""

import torch
import torch.distributed as dist
from ranks import join, own_batches, small_model
from torch.nn.parallel import DistributedDataParallel

device = join(torch.cuda.is_available())
model = DistributedDataParallel(small_model(device))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
failures = torch.zeros(1, device=device)  # now, while there is memory
for x in own_batches(device, 6):
    optimizer.zero_grad()
    failures.zero_()
    try:
        with model.no_sync():
            (model(x).square().mean() / dist.get_world_size()).backward()
    except torch.OutOfMemoryError:
        failures.fill_(1)
    dist.all_reduce(failures)
    if failures.item():
        continue
    for parameter in model.parameters():
        assert parameter.grad is not None
        dist.all_reduce(parameter.grad)
    optimizer.step()
dist.destroy_process_group()

"""A rank that runs out of memory in forward skips that batch alone.

Nothing fails at once: its next gradients are averaged with the others' for the batch before. At the
end it is one all-reduce behind, and they wait for it.

The scenario leaves out DDP's own buckets: an OOM while they are rebuilt, in the second forward,
leaves the reducer corrupt, and the process then dies in varying ways.
"""

import torch
import torch.distributed as dist
from ranks import join, own_batches, small_model
from torch.nn.parallel import DistributedDataParallel

device = join(torch.cuda.is_available())
model = DistributedDataParallel(small_model(device))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for x in own_batches(device, 6):
    optimizer.zero_grad()
    try:
        loss = model(x).square().mean()
    except torch.OutOfMemoryError:
        continue
    loss.backward()
    optimizer.step()
dist.destroy_process_group()

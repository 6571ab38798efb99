"""A rank repeats a failed forward alone, under FSDP2, on the CPU.

That is harmless with whole replicas. Here each layer gathers its parameters first, so the retry
makes collectives that the other rank has already made.
"""

import torch
import torch.distributed as dist
from ranks import join, own_batches, small_model
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard

device = join(on_gpu=False)
mesh = init_device_mesh("cpu", (dist.get_world_size(),))
model = small_model(device)
for part in (model[0], model[2], model):
    fully_shard(part, mesh=mesh)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for x in own_batches(device, 5):
    optimizer.zero_grad()
    try:
        output = model(x)
    except torch.OutOfMemoryError:
        output = model(x)
    output.square().mean().backward()
    optimizer.step()
dist.destroy_process_group()

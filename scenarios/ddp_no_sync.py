"""Gradient accumulation, in which a rank drops a micro-batch that does not fit.

Under no_sync() that only loses some data. But the last micro-batch carries the all-reduce: a rank
that drops it steps on its own gradients, and its replica drifts.
"""

import contextlib

import torch
import torch.distributed as dist
from ranks import join, own_batches, small_model
from torch.nn.parallel import DistributedDataParallel

device = join(torch.cuda.is_available())
model = DistributedDataParallel(small_model(device))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for window in own_batches(device, 5, 2):
    optimizer.zero_grad()
    for number, x in enumerate(window, 1):
        with model.no_sync() if number < len(window) else contextlib.nullcontext():
            try:
                loss = model(x).square().mean()
            except torch.OutOfMemoryError:
                continue
            loss.backward()
    optimizer.step()
dist.destroy_process_group()

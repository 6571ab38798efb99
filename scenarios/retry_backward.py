"""A handler that empties the cache and repeats the call that failed.

Neither call can be repeated. backward() frees its graph as it goes; with --retain-graph it adds
to gradients that it had finished. With --retry-step, Adam moves some parameters twice.
"""

import argparse
from collections.abc import Callable
from functools import partial

import torch
from mlp import DEVICE
from torch import nn


def retry(call: Callable[[], object]) -> None:
    try:
        call()
    except torch.OutOfMemoryError:
        torch.cuda.empty_cache()
        call()


parser = argparse.ArgumentParser()
parser.add_argument("--retain-graph", action="store_true")
parser.add_argument("--retry-step", action="store_true")
arguments = parser.parse_args()

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 16), nn.ReLU(), nn.Linear(16, 4))
model.to(DEVICE)
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
for x in torch.randn(6, 8, 8, device=DEVICE):
    optimizer.zero_grad()
    loss = model(x).square().mean()
    if arguments.retry_step:
        loss.backward()
        retry(optimizer.step)
    else:
        retry(partial(loss.backward, retain_graph=arguments.retain_graph))
        optimizer.step()

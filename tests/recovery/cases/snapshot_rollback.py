"""The whole step, Adam included, is in the try; on OOM the model, optimizer and RNG are rolled back
and the step is redone.

Expect: none
"""

import copy

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)

model = nn.Sequential(
    nn.Linear(16, 32, bias=False), nn.BatchNorm1d(32), nn.ReLU(), nn.Dropout(0.25), nn.Linear(32, 2)
).to(device)
opt = torch.optim.Adam(model.parameters(), lr=1e-2)


def train_step(x, y):
    opt.zero_grad()
    F.cross_entropy(model(x), y).backward()
    opt.step()


def transaction(fn, *args):
    weights, moments = copy.deepcopy(model.state_dict()), copy.deepcopy(opt.state_dict())
    cpu_rng = torch.get_rng_state()
    gpu_rng = torch.cuda.get_rng_state() if device == "cuda" else None
    try:
        return fn(*args)
    except torch.OutOfMemoryError:
        print("rolling back")
    model.load_state_dict(weights)
    opt.load_state_dict(moments)
    torch.set_rng_state(cpu_rng)
    if gpu_rng is not None:
        torch.cuda.set_rng_state(gpu_rng)
    return fn(*args)


for _ in range(6):
    transaction(
        train_step, torch.randn(96, 16, device=device), torch.randint(2, (96,), device=device)
    )

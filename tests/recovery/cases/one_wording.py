"""Recognise an OOM by the native CUDA allocator's words alone.

Expect: unrecognised_error
Options: --error all
"""

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
data = [(torch.randn(16, 8, device=device), torch.randn(16, 1, device=device)) for _ in range(6)]
model = nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 1)).to(device)
opt = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)


def is_oom(error):
    return "CUDA out of memory" in str(error)


for x, y in data:
    opt.zero_grad()
    try:
        F.mse_loss(model(x), y).backward()
    except RuntimeError as error:
        if not is_oom(error):
            raise
        continue
    opt.step()

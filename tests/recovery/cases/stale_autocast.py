"""Turn autocast on and off by hand, so that an OOM in between leaves it on.

Expect: stale_context
"""

from contextlib import contextmanager

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
data = [(torch.randn(16, 8, device=device), torch.randn(16, 1, device=device)) for _ in range(6)]
model = nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 1)).to(device)
opt = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
torch.set_autocast_cache_enabled(False)


@contextmanager
def mixed_precision():
    before = torch.is_autocast_enabled(device)
    torch.set_autocast_enabled(device, True)
    yield
    torch.set_autocast_enabled(device, before)


for x, y in data:
    opt.zero_grad()
    try:
        with mixed_precision():
            loss = F.mse_loss(model(x), y)
    except torch.OutOfMemoryError:
        continue
    loss.backward()
    opt.step()

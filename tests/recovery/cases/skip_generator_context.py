"""Skip a batch through a generator context manager, whose try is not on the failing stack.

The step is guarded too, which is safe only because plain SGD allocates nothing.

Expect: none
"""

from contextlib import contextmanager

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
data = [(torch.randn(16, 8, device=device), torch.randn(16, 1, device=device)) for _ in range(6)]
model = nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 1)).to(device)
opt = torch.optim.SGD(model.parameters(), lr=0.05)


@contextmanager
def skip_on_oom():
    try:
        yield
    except torch.OutOfMemoryError:
        print("OOM, skipping batch")
    finally:
        opt.zero_grad()


for x, y in data:
    with skip_on_oom():
        F.mse_loss(model(x), y).backward()
        opt.step()

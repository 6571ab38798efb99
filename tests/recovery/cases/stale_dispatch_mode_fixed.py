"""Count operators in a with block.

Expect: none
"""

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
data = [(torch.randn(16, 8, device=device), torch.randn(16, 1, device=device)) for _ in range(6)]
model = nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 1)).to(device)
opt = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)


class Counter(TorchDispatchMode):
    calls = 0

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        self.calls += 1
        return operator(*args, **(kwargs or {}))


def counted_forward(x):
    with Counter() as counter:
        out = model(x)
    print(counter.calls, "operators")
    return out


for x, y in data:
    opt.zero_grad()
    try:
        F.mse_loss(counted_forward(x), y).backward()
    except torch.OutOfMemoryError:
        continue
    opt.step()

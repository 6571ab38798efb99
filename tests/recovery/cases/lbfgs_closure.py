"""LBFGS whose closure retries its own evaluation, so the handler runs inside optimizer.step().

Expect: none
"""

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)

model = nn.Sequential(nn.Linear(6, 24), nn.Tanh(), nn.Linear(24, 1)).to(device)
opt = torch.optim.LBFGS(model.parameters(), lr=0.3, max_iter=2, history_size=3)
x = torch.randn(200, 6, device=device)
y = x.sin().sum(1, keepdim=True)


def evaluate():
    loss = F.mse_loss(model(x), y)
    loss.backward()
    return loss.detach()


def closure():
    for attempt in range(3):
        opt.zero_grad()
        try:
            return evaluate()
        except torch.OutOfMemoryError:
            if attempt == 2:
                raise


for _ in range(6):
    print(float(opt.step(closure)))

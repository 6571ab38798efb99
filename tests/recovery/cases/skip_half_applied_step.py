"""Skip a batch whose try covers Adam's step, which may have moved some parameters already.

In the first step, Adam may also be left with half of a parameter's state, and then raises KeyError.

Expect: secondary_error, wrong_state
"""

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
data = [(torch.randn(16, 8, device=device), torch.randn(16, 1, device=device)) for _ in range(6)]
model = nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 1)).to(device)
opt = torch.optim.Adam(model.parameters(), lr=0.05, foreach=False)

for x, y in data:
    opt.zero_grad()
    try:
        F.mse_loss(model(x), y).backward()
        opt.step()
    except torch.OutOfMemoryError:
        print("OOM, skipping batch")

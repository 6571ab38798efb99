"""An OOM in evaluation leaves gradients off, and the next backward dies of that.

Expect: secondary_error, stale_context
"""

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
data = [(torch.randn(16, 8, device=device), torch.randn(16, 1, device=device)) for _ in range(6)]
model = nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 1)).to(device)
opt = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)

for x, y in data:
    opt.zero_grad()
    F.mse_loss(model(x), y).backward()
    opt.step()
    try:
        torch.set_grad_enabled(False)
        print("evaluation", F.mse_loss(model(x), y).item())
        torch.set_grad_enabled(True)
    except torch.OutOfMemoryError:
        print("OOM, leaving out the evaluation")

"""Skip a batch in a loop that zeroes its gradients in place and keeps a running loss.

Expect: none
"""

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
data = [(torch.randn(16, 8, device=device), torch.randn(16, 1, device=device)) for _ in range(6)]
model = nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 1)).to(device)
opt = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)

total = torch.zeros((), device=device)
for x, y in data:
    try:
        loss = F.mse_loss(model(x), y)
        loss.backward()
    except torch.cuda.OutOfMemoryError:
        loss = None
        opt.zero_grad(set_to_none=False)
        torch.cuda.empty_cache()
        continue
    opt.step()
    opt.zero_grad(set_to_none=False)
    total += loss.detach()
print("total loss", total.item())

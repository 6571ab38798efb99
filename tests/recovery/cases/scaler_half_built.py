"""The usual AMP skip. The first scale() makes two tensors; an OOM at the second breaks the scaler.

Expect: secondary_error
"""

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
data = [(torch.randn(16, 8, device=device), torch.randn(16, 1, device=device)) for _ in range(6)]
model = nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 1)).to(device)
opt = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
scaler = torch.amp.GradScaler(device, init_scale=128.0)

for x, y in data:
    opt.zero_grad()
    try:
        with torch.autocast(device):
            loss = F.mse_loss(model(x), y)
        scaler.scale(loss).backward()
    except torch.OutOfMemoryError:
        loss = None
        continue
    scaler.step(opt)
    scaler.update()

"""Retries forward, backward, unscale_ and clipping together; after a failure in clipping, unscale_
is called a second time and raises.

Expect: secondary_error
"""

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)

model = nn.Sequential(nn.Linear(32, 64), nn.ReLU(), nn.Linear(64, 4)).to(device)
opt = torch.optim.SGD(model.parameters(), lr=0.05)
scaler = torch.amp.GradScaler(device, init_scale=64.0)


def clipped_gradients(x, y):
    opt.zero_grad()
    with torch.autocast(device):
        loss = F.cross_entropy(model(x), y)
    scaler.scale(loss).backward()
    scaler.unscale_(opt)
    nn.utils.clip_grad_norm_(model.parameters(), 1.0)


for _ in range(6):
    x, y = torch.randn(64, 32, device=device), torch.randint(4, (64,), device=device)
    for attempt in range(3):
        try:
            clipped_gradients(x, y)
            break
        except torch.cuda.OutOfMemoryError:
            if attempt == 2:
                raise
    scaler.step(opt)
    scaler.update()

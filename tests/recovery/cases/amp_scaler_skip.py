"""Autocast with a GradScaler (initialised up front); a batch that fails is skipped, unscale and
step are outside the try.

Expect: none
"""

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)

model = nn.Sequential(nn.Linear(32, 64), nn.ReLU(), nn.Linear(64, 8)).to(device)
opt = torch.optim.AdamW(model.parameters(), lr=1e-3)
scaler = torch.amp.GradScaler(device, init_scale=128.0, growth_interval=2)
scaler.scale(torch.zeros((), device=device))  # the scaler creates its tensors lazily
half = torch.float16 if device == "cuda" else torch.bfloat16


def scaled_backward(x, y):
    with torch.autocast(device, dtype=half):
        loss = F.cross_entropy(model(x), y)
    scaler.scale(loss).backward()


for _step in range(6):
    x, y = torch.randn(64, 32, device=device), torch.randint(8, (64,), device=device)
    opt.zero_grad()
    try:
        scaled_backward(x, y)
    except torch.cuda.OutOfMemoryError:
        opt.zero_grad()
        continue
    scaler.unscale_(opt)
    nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    scaler.step(opt)
    scaler.update()

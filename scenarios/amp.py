"""Mixed precision: autocast to float16, and a GradScaler."""

import torch
from loop import DEVICE, STEPS
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 4, bias=False)).to(DEVICE)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
# At the default scale the first gradients overflow, and their steps are skipped.
scaler = torch.amp.GradScaler(DEVICE.type, init_scale=128)
for step in range(STEPS):
    optimizer.zero_grad()
    batch = torch.randn(4, 8, device=DEVICE)
    with torch.autocast(DEVICE.type, torch.float16):
        loss = model(batch).float().square().mean()
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()
    print(f"step {step}: loss {loss.item():.4f}")

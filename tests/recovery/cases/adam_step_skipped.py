"""Skips the batch with Adam's step inside the try: a half-applied update stays, and half-built
state raises KeyError on the next step.

Expect: wrong_state, secondary_error
"""

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)

model = nn.Sequential(nn.Linear(16, 48), nn.ReLU(), nn.Linear(48, 1)).to(device)
opt = torch.optim.Adam(model.parameters(), lr=0.02)

for x in torch.randn(6, 96, 16, device=device):
    try:
        F.mse_loss(model(x), x[:, :1]).backward()
        opt.step()
    except RuntimeError as e:
        if "out of memory" not in str(e):
            raise
        print("| WARNING: ran out of memory, skipping batch")
    finally:
        opt.zero_grad()

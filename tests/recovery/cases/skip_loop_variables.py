"""Skip a batch; `out` and `loss` are loop variables that stay bound.

Correct, with a leak note (`out` keeps the failed batch's graph
until the next forward pass rebinds it).

Expect: none
"""

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
data = [(torch.randn(256, 8, device=device), torch.randn(256, 1, device=device)) for _ in range(7)]


def make_model():
    return nn.Sequential(
        nn.Linear(8, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, 1)
    ).to(device)


model = make_model()
opt = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
for x, y in data:
    opt.zero_grad()
    try:
        out = model(x)
        loss = F.mse_loss(out, y)
        loss.backward()
    except torch.OutOfMemoryError:
        print("OOM, skipping batch")
        continue
    opt.step()

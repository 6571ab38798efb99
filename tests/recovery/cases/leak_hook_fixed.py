"""A hook pushes features that the loss pops, and the handler drops any that are left.

The graph branches, so after a failed backward PyTorch's engine holds memory until the next one.

Expect: none
"""

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
data = [(torch.randn(256, 8, device=device), torch.randn(256, 1, device=device)) for _ in range(6)]
model = nn.Sequential(nn.Linear(8, 64), nn.Tanh(), nn.Linear(64, 1)).to(device)
opt = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)


class FeatureTap:
    def __init__(self):
        self.features = []

    def __call__(self, module, inputs, output):
        self.features.append(output)


tap = FeatureTap()
model[1].register_forward_hook(tap)
for x, y in data:
    opt.zero_grad()
    try:
        (F.mse_loss(model(x), y) + tap.features.pop().mean()).backward()
    except torch.OutOfMemoryError:
        tap.features.clear()
        continue
    opt.step()

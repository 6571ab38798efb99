"""Set saved-tensor hooks in a with block.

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


def offloaded_forward(x):
    hooks = torch.autograd.graph.saved_tensors_hooks(
        lambda tensor: tensor.detach().cpu(), lambda tensor: tensor.to(device)
    )
    with hooks:
        return model(x)


for x, y in data:
    opt.zero_grad()
    try:
        F.mse_loss(offloaded_forward(x), y).backward()
    except torch.OutOfMemoryError:
        continue
    opt.step()

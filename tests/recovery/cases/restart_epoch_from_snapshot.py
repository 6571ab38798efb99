"""Roll the same model and optimizer back to the start of the epoch, and run it again.

Expect: none
"""

import copy

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
data = [(torch.randn(16, 8, device=device), torch.randn(16, 1, device=device)) for _ in range(6)]
model = nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 1)).to(device)
opt = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)


def run_epoch(batches):
    for x, y in batches:
        opt.zero_grad()
        F.mse_loss(model(x), y).backward()
        opt.step()


for epoch in range(3):
    weights, momentum = copy.deepcopy((model.state_dict(), opt.state_dict()))
    try:
        run_epoch(data[:2])
        continue
    except torch.OutOfMemoryError:
        print(f"OOM, repeating epoch {epoch}")
    model.load_state_dict(weights)
    opt.load_state_dict(momentum)
    run_epoch(data[:2])

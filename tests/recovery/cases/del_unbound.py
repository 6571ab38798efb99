"""The handler frees `logits` and `loss` with del, but they are unbound when the forward pass is
what failed.

Expect: secondary_error
"""

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)


def train():
    model = nn.Sequential(nn.Linear(16, 64), nn.ReLU(), nn.Linear(64, 5)).to(device)
    opt = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    for step in range(6):
        x, y = torch.randn(96, 16, device=device), torch.randint(5, (96,), device=device)
        opt.zero_grad()
        try:
            logits = model(x)
            loss = F.cross_entropy(logits, y)
            loss.backward()
        except torch.cuda.OutOfMemoryError:
            del logits, loss
            torch.cuda.empty_cache()
            continue
        opt.step()
        print(step, loss.item())
        del logits, loss


train()

"""Retry a batch, which draws a new dropout mask and is seen twice by batch norm.

Expect: none
"""

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
data = [(torch.randn(16, 8, device=device), torch.randn(16, 1, device=device)) for _ in range(6)]


class Learner:
    def __init__(self):
        layers = [nn.Linear(8, 32, bias=False), nn.BatchNorm1d(32), nn.Dropout(0.2)]
        self.net = nn.Sequential(*layers, nn.Linear(32, 1)).to(device)
        self.opt = torch.optim.SGD(self.net.parameters(), lr=0.05, momentum=0.9)

    def gradients_fit(self, x, y):
        self.opt.zero_grad()
        try:
            F.mse_loss(self.net(x), y).backward()
        except torch.OutOfMemoryError:
            return False
        return True

    def fit(self, batches):
        for x, y in batches:
            if not any(self.gradients_fit(x, y) for _ in range(3)):
                raise MemoryError("the batch does not fit")
            self.opt.step()


Learner().fit(data)

"""Double the number of micro-batches after an OOM, and keep it for later steps.

Expect: none
"""

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
data = [(torch.randn(16, 8, device=device), torch.randn(16, 1, device=device)) for _ in range(6)]


class Trainer:
    def __init__(self, model):
        self.model = model
        self.opt = torch.optim.Adam(model.parameters(), lr=0.01)
        self.pieces = 1

    def accumulate(self, x, y):
        for xs, ys in zip(x.chunk(self.pieces), y.chunk(self.pieces), strict=True):
            loss = F.mse_loss(self.model(xs), ys, reduction="sum") / len(x)
            loss.backward()

    def step(self, x, y):
        while self.pieces <= len(x):
            self.opt.zero_grad()
            try:
                self.accumulate(x, y)
            except torch.OutOfMemoryError:
                self.pieces *= 2
            else:
                self.opt.step()
                return
        raise RuntimeError("one sample does not fit")


trainer = Trainer(nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 1)).to(device))
for batch in data:
    trainer.step(*batch)

"""The retried function computes accuracy after the update; a failure there steps the optimizer and
scheduler twice on one batch.

Expect: wrong_state
"""

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)


class Learner:
    def __init__(self):
        self.net = nn.Sequential(nn.Linear(16, 64), nn.ReLU(), nn.Linear(64, 4)).to(device)
        self.opt = torch.optim.SGD(self.net.parameters(), lr=0.5)
        self.sched = torch.optim.lr_scheduler.ExponentialLR(self.opt, 0.8)

    def one_batch(self, x, y):
        self.opt.zero_grad()
        logits = self.net(x)
        F.cross_entropy(logits, y).backward()
        self.opt.step()
        self.sched.step()
        return (logits.argmax(1) == y).float().mean().item()

    def fit(self, batches):
        for x, y in batches:
            for _ in range(3):
                try:
                    print("accuracy", self.one_batch(x, y))
                    break
                except torch.cuda.OutOfMemoryError:
                    print("OOM, trying again")


Learner().fit(
    [(torch.randn(96, 16, device=device), torch.randint(4, (96,), device=device)) for _ in range(6)]
)

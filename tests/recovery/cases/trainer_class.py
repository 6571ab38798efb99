"""A Trainer class with Adam and cosine decay; forward and backward are retried, the step is outside
the try.

Expect: none
"""

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)


class Trainer:
    max_attempts = 3

    def __init__(self):
        self.model = nn.Sequential(nn.Linear(16, 64), nn.GELU(), nn.Linear(64, 4)).to(device)
        self.opt = torch.optim.AdamW(self.model.parameters(), lr=1e-2)
        self.sched = torch.optim.lr_scheduler.CosineAnnealingLR(self.opt, T_max=6)
        self.ooms = 0

    def _backward(self, x, y):
        loss = F.cross_entropy(self.model(x.to(device)), y.to(device))
        loss.backward()
        nn.utils.clip_grad_norm_(self.model.parameters(), 0.1)
        return loss.item()

    def step(self, x, y):
        for _ in range(self.max_attempts):
            self.opt.zero_grad(set_to_none=False)
            try:
                loss = self._backward(x, y)
            except torch.cuda.OutOfMemoryError:
                self.ooms += 1
            else:
                self.opt.step()
                self.sched.step()
                return loss
            torch.cuda.empty_cache()
        raise RuntimeError("batch does not fit")


trainer = Trainer()
for _ in range(6):
    print(trainer.step(torch.randn(128, 16), torch.randint(4, (128,))))

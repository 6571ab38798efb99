"""A contextmanager swallows the OOM and clears gradients; the caller then skips the step.

Expect: none
"""

from contextlib import contextmanager
from types import SimpleNamespace

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)


@contextmanager
def oom_guard(optimizer):
    outcome = SimpleNamespace(ok=True)
    try:
        yield outcome
    except torch.cuda.OutOfMemoryError:
        outcome.ok = False
        optimizer.zero_grad()


def main():
    ae = nn.Sequential(nn.Linear(32, 8), nn.SiLU(), nn.Linear(8, 32)).to(device)
    opt = torch.optim.Adagrad(ae.parameters(), lr=0.05)
    warmup = torch.optim.lr_scheduler.LambdaLR(opt, lambda n: min(1.0, (n + 1) / 4))
    for x in torch.randn(6, 128, 32, device=device):
        with oom_guard(opt) as outcome:
            F.mse_loss(ae(x), x).backward()
        if outcome.ok:
            opt.step()
            warmup.step()
            opt.zero_grad()


if __name__ == "__main__":
    main()

"""A tenacity-like `for attempt in retrying(): with attempt:` loop; the OOM is swallowed by
__exit__, with no except clause.

Expect: none
"""

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)


class Attempt:
    def __init__(self, last):
        self.last, self.failed = last, False

    def __enter__(self):
        return self

    def __exit__(self, kind, value, traceback):
        self.failed = kind is not None
        return self.failed and issubclass(kind, torch.OutOfMemoryError) and not self.last


def retrying(stop_after=3):
    for n in range(1, stop_after + 1):
        attempt = Attempt(last=n == stop_after)
        yield attempt
        if not attempt.failed:
            return


model = nn.Sequential(nn.Embedding(50, 16), nn.Flatten(), nn.Linear(64, 50)).to(device)
opt = torch.optim.NAdam(model.parameters(), lr=1e-2)
for tokens in torch.randint(50, (6, 96, 5), device=device):
    for attempt in retrying():
        with attempt:
            opt.zero_grad()
            F.cross_entropy(model(tokens[:, :4]), tokens[:, 4]).backward()
    opt.step()

"""A contextmanager without try/finally installs shape-tracing hooks; an OOM in its body leaves them
on the model.

Expect: stale_context
"""

from contextlib import contextmanager

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)


@contextmanager
def trace_shapes(model, shapes):
    handles = [
        m.register_forward_hook(lambda mod, args, out: shapes.append(tuple(out.shape)))
        for m in model
    ]
    yield
    for handle in handles:
        handle.remove()


model = nn.Sequential(nn.Linear(16, 64), nn.ReLU(), nn.Linear(64, 2)).to(device)
opt = torch.optim.SGD(model.parameters(), lr=0.1)
shapes = []
for step in range(6):
    x = torch.randn(96, 16, device=device)
    try:
        with trace_shapes(model, shapes):
            F.mse_loss(model(x), x[:, :2]).backward()
    except torch.OutOfMemoryError:
        print("skipped", step)
    else:
        opt.step()
    opt.zero_grad()
print(len(shapes), "shapes traced")

"""Flat script that falls back to half batches after an OOM.

The except block only sets a flag; the fallback runs once the exception and its
frames are gone. An OOM in the fallback or in step() is fatal on purpose.
Contract: same final state as a run without an OOM, up to float rounding (two
half batches sum in a different order), and no activations held at the retry.

Expect: none
"""

import torch
import torch.nn.functional as F

torch.manual_seed(0)
device = "cuda" if torch.cuda.is_available() else "cpu"
BATCH = 512

fc1 = torch.nn.Linear(8, 64).to(device)
fc2 = torch.nn.Linear(64, 64).to(device)
fc3 = torch.nn.Linear(64, 1).to(device)
params = [*fc1.parameters(), *fc2.parameters(), *fc3.parameters()]
opt = torch.optim.SGD(params, lr=0.05, momentum=0.9)
X = torch.randn(3, BATCH, 8, device=device)
Y = torch.randn(3, BATCH, 1, device=device)


def fwd_bwd(x, y):
    h1 = torch.tanh(fc1(x))
    h2 = torch.tanh(fc2(h1))
    loss = F.mse_loss(fc3(h2), y, reduction="sum") / BATCH
    loss.backward()


for step in range(3):
    opt.zero_grad()
    oom = False
    try:
        fwd_bwd(X[step], Y[step])
    except RuntimeError as e:
        if "out of memory" not in str(e) and "can't allocate memory" not in str(e):
            raise
        oom = True
    if oom:
        print("OOM, splitting batch")
        opt.zero_grad()
        torch.cuda.empty_cache()
        for xs, ys in zip(X[step].chunk(2), Y[step].chunk(2), strict=True):
            fwd_bwd(xs, ys)
    opt.step()

print("checksum", sum(p.double().abs().sum().item() for p in params))

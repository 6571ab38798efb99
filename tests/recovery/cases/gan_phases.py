"""A GAN whose two phases are skipped separately on OOM; the discriminator is unfrozen in a finally.

Expect: none
"""

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)

G = nn.Sequential(nn.Linear(4, 32), nn.ReLU(), nn.Linear(32, 8)).to(device)
D = nn.Sequential(nn.Linear(8, 32), nn.LeakyReLU(0.2), nn.Linear(32, 1)).to(device)
opt_g = torch.optim.Adam(G.parameters(), lr=2e-3, betas=(0.5, 0.999))
opt_d = torch.optim.Adam(D.parameters(), lr=2e-3, betas=(0.5, 0.999))

for it in range(3):
    real = torch.randn(128, 8, device=device) + 2
    z = torch.randn(128, 4, device=device)

    try:
        F.softplus(-D(real)).mean().backward()
        F.softplus(D(G(z).detach())).mean().backward()
    except torch.cuda.OutOfMemoryError:
        print("skipping D", it)
    else:
        opt_d.step()
    finally:
        opt_d.zero_grad()

    D.requires_grad_(False)
    try:
        F.softplus(-D(G(z))).mean().backward()
    except torch.cuda.OutOfMemoryError:
        print("skipping G", it)
    else:
        opt_g.step()
    finally:
        opt_g.zero_grad()
        D.requires_grad_(True)

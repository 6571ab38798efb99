"""Skip a batch and its scheduler step, with clipping inside the try and a logged traceback.

Expect: none
"""

import logging

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
data = [(torch.randn(16, 8, device=device), torch.randn(16, 1, device=device)) for _ in range(6)]


def main():
    model = nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 1)).to(device)
    opt = torch.optim.AdamW(model.parameters(), lr=0.01)
    scheduler = torch.optim.lr_scheduler.CosineAnnealingLR(opt, T_max=len(data))
    for step, (x, y) in enumerate(data):
        try:
            F.mse_loss(model(x), y).backward()
            nn.utils.clip_grad_norm_(model.parameters(), 0.5)
        except RuntimeError as error:
            if "out of memory" not in str(error):
                raise
            logging.exception("skipping batch %d", step)
        else:
            opt.step()
            scheduler.step()
        finally:
            opt.zero_grad()


if __name__ == "__main__":
    main()

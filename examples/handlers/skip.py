"""Skip a batch that does not fit, and give up if several in a row do not.

Expect: none
"""

import torch
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
batches = [(x, x[:, :1]) for x in torch.randn(6, 16, 8, device=device)]
model = nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 1)).to(device)
optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)

failures = 0
for x, y in batches:
    optimizer.zero_grad()  # also drops what a failed backward left
    try:
        nn.functional.mse_loss(model(x), y).backward()
    except torch.OutOfMemoryError:
        failures += 1
        if failures == 3:
            raise
        continue
    failures = 0
    optimizer.step()  # outside the try: half a step cannot be undone

"""A generator trains over a shuffled DataLoader and yields losses, skipping batches that do not
fit.

Expect: none
"""

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)


def backprop(model, x, y):
    loss = F.cross_entropy(model(x.to(device)), y.to(device))
    loss.backward()
    return loss.item()


def epoch(model, opt, loader):
    for x, y in loader:
        try:
            value = backprop(model, x, y)
        except torch.OutOfMemoryError:
            opt.zero_grad()
            continue
        opt.step()
        opt.zero_grad()
        yield value


data = TensorDataset(torch.randn(180, 20), torch.randint(3, (180,)))
loader = DataLoader(data, batch_size=64, shuffle=True)
model = nn.Sequential(nn.Linear(20, 64), nn.ReLU(), nn.Dropout(0.2), nn.Linear(64, 3)).to(device)
opt = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9, nesterov=True)
for n in range(2):
    losses = list(epoch(model, opt, loader))
    print(n, sum(losses) / max(len(losses), 1))

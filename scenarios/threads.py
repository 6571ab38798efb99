"""Two threads, each with its own head, that call forward and backward on one model.

Both graphs exist at once, but the threads take turns, so every run allocates in the same order.
"""

from concurrent.futures import ThreadPoolExecutor

import torch
from loop import DEVICE, STEPS
from torch import Tensor, nn


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.trunk = nn.Linear(8, 8, bias=False)
        self.heads = nn.ModuleList(nn.Linear(8, 2, bias=False) for _ in range(2))

    def forward(self, x: Tensor, head: int) -> Tensor:
        y: Tensor = self.heads[head](self.trunk(x))
        return y


def loss_of(head: int) -> Tensor:
    loss: Tensor = model(torch.randn(4, 8, device=DEVICE), head).sum()
    return loss


torch.manual_seed(0)
model = Model().to(DEVICE)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
    threads = first, second
    for step in range(STEPS):
        optimizer.zero_grad()
        losses = [thread.submit(loss_of, head).result() for head, thread in enumerate(threads)]
        for thread, loss in zip(threads, losses, strict=True):
            thread.submit(loss.backward).result()
        optimizer.step()
        print(f"step {step}: losses", *(f"{loss.item():.4f}" for loss in losses))

"""Feature distillation with a temporary hook removed in a finally; a batch that fails goes to the
back of the queue once.

Expect: none
"""

from collections import deque

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)

teacher = nn.Sequential(nn.Linear(16, 48), nn.Tanh(), nn.Linear(48, 4)).to(device).eval()
student = nn.Sequential(nn.Linear(16, 24), nn.ReLU(), nn.Linear(24, 48)).to(device)
opt = torch.optim.Adadelta(student.parameters())


def distil(x):
    seen = []
    handle = teacher[1].register_forward_hook(lambda module, args, out: seen.append(out))
    try:
        with torch.no_grad():
            teacher(x)
    finally:
        handle.remove()
    F.mse_loss(student(x), seen.pop()).backward()


todo = deque((torch.randn(128, 16, device=device), False) for _ in range(6))
while todo:
    x, requeued = todo.popleft()
    try:
        distil(x)
    except (torch.cuda.OutOfMemoryError, MemoryError):
        if not requeued:
            todo.append((x, True))
    else:
        opt.step()
    opt.zero_grad()

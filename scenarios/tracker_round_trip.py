"""A tiny loop, for a tool whose record is saved and then loaded in another process."""

import torch
from loop import DEVICE, fit
from torch import nn

torch.manual_seed(0)
fit(nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 4)).to(DEVICE), 4, 8)

"""What the distributed scenarios share: a process group, a small model and each rank's data."""

import os

import torch
import torch.distributed as dist
from torch import nn


def join(on_gpu: bool) -> torch.device:
    dist.init_process_group("nccl" if on_gpu else "gloo")
    if not on_gpu:
        return torch.device("cpu")
    torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    return torch.device("cuda", torch.cuda.current_device())


def small_model(device: torch.device) -> nn.Sequential:
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 4)).to(device)


def own_batches(device: torch.device, *count: int) -> torch.Tensor:
    torch.manual_seed(1 + dist.get_rank())
    return torch.randn(*count, 4, 8).to(device)

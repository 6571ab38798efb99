"""Calls extension.cu, which has its own cudaMalloc, on a batch from pinned host memory."""

import ctypes

import torch
from mlp import BATCH, WIDTHS

library = ctypes.CDLL("libscenario_extension.so")
library.double_or_report.restype = ctypes.c_char_p


class Doubling(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        arguments = ctypes.c_void_p(x.data_ptr()), x.numel()
        if error := library.double_or_report(*arguments):
            raise RuntimeError(f"CUDA error: {error.decode()}")
        library.double_or_abort(*arguments)
        return x


model = torch.nn.Sequential(Doubling(), torch.nn.Linear(WIDTHS[0], WIDTHS[-1])).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
for _ in range(2):
    batch = torch.randn(BATCH, WIDTHS[0]).pin_memory()
    model(batch.cuda()).sum().backward()
    optimizer.step()

"""toma repeats a failed chunk and undoes nothing, so accumulated gradients count it twice.

Exits 0 if confirmed.
"""

import torch
from toma import toma
from torch import nn


def gradients(fail):
    torch.manual_seed(0)
    first, last = nn.Linear(8, 8), nn.Linear(8, 1)

    def run_out(gradient):
        raise torch.OutOfMemoryError("CUDA out of memory.")

    @toma.chunked(initial_step=16)
    def accumulate(rows, start, end):
        hidden = first(rows)
        if fail and len(rows) == 16:
            hidden.register_hook(run_out)  # after the last layer's gradients, before the first's
        last(hidden).sum().backward()

    accumulate(torch.randn(16, 8))
    return first.weight.grad, last.weight.grad


clean, recovered = gradients(fail=False), gradients(fail=True)
torch.testing.assert_close(recovered[0], clean[0])
torch.testing.assert_close(recovered[1], 2 * clean[1])

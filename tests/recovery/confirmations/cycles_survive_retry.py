"""Accelerate and toma collect garbage inside their except block, too early to free the attempt.

The exception still holds the failed frames then, so a model in a reference cycle is alive at the
retry. Accelerator.free_memory() at the start of each attempt cures it. Exits 0 if confirmed.
"""

import gc
import weakref

import torch
from accelerate import Accelerator, find_executable_batch_size
from toma import toma
from torch import nn


class Model(nn.Linear):
    def __init__(self):
        super().__init__(8, 8)
        self.register_forward_hook(self.observe)  # a bound method closes the cycle

    def observe(self, module, inputs, output):
        pass


def alive_at_retry(decorate, begin=lambda: None):
    failed = []

    def train(batch_size):
        begin()
        if failed:
            return failed[0]() is not None
        model = Model()
        failed.append(weakref.ref(model.weight))
        raise torch.OutOfMemoryError("CUDA out of memory.")

    return decorate(train)()


gc.disable()  # only the libraries' own collections count
assert alive_at_retry(toma.batch(initial_batchsize=16))
assert alive_at_retry(find_executable_batch_size(starting_batch_size=16))
assert not alive_at_retry(find_executable_batch_size, Accelerator().free_memory)
gc.enable()

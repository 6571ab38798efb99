"""Trainer's auto_find_batch_size dies of a KeyError after an OOM while Adam makes its state.

The retry uses the same optimizer, which takes half a state for a whole one. Exits 0 if confirmed.
"""

import itertools
import tempfile
from unittest import mock

import torch
from torch import nn
from torch.utils.data import StackDataset
from transformers import Trainer, TrainingArguments


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(8, 1)

    def forward(self, x):
        return {"loss": self.layer(x).square().mean()}


def second_moment_fails():
    """Adam makes a parameter's two moments with zeros_like. The second call ever runs out."""
    calls, zeros_like = itertools.count(1), torch.zeros_like

    def allocate(*args, **kwargs):
        if next(calls) == 2:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return zeros_like(*args, **kwargs)

    return mock.patch("torch.zeros_like", allocate)


model = Model()
with tempfile.TemporaryDirectory() as folder, second_moment_fails():
    arguments = TrainingArguments(
        output_dir=folder,
        use_cpu=True,
        auto_find_batch_size=True,
        max_steps=4,
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
    )
    rows = StackDataset(x=torch.randn(64, 8))
    trainer = Trainer(model=model, args=arguments, train_dataset=rows)
    try:
        trainer.train()
    except KeyError as error:
        assert error.args == ("exp_avg_sq",), error
    else:
        raise AssertionError("the run recovered")

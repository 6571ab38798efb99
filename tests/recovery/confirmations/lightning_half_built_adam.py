"""Lightning's BatchSizeFinder dies of a KeyError after an OOM while Adam makes its state.

The next trial uses the same optimizer, with half of a parameter's state. Exits 0 if confirmed.
"""

import itertools
import tempfile
from unittest import mock

import torch
from lightning.pytorch import LightningModule, Trainer
from lightning.pytorch.callbacks import BatchSizeFinder
from torch import nn
from torch.utils.data import DataLoader


class Model(LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(8, 1)
        self.batch_size = 4

    def train_dataloader(self):
        return DataLoader(torch.ones(16, 8), self.batch_size)

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters())

    def training_step(self, x):
        return self.layer(x).square().mean()


def second_moment_fails():
    """Adam makes a parameter's two moments with zeros_like. The second call ever runs out."""
    calls, zeros_like = itertools.count(1), torch.zeros_like

    def allocate(*args, **kwargs):
        if next(calls) == 2:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return zeros_like(*args, **kwargs)

    return mock.patch("torch.zeros_like", allocate)


with tempfile.TemporaryDirectory() as folder, second_moment_fails():
    trainer = Trainer(
        accelerator="cpu",
        default_root_dir=folder,
        max_steps=2,
        callbacks=[BatchSizeFinder(steps_per_trial=1, init_val=4)],
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    try:
        trainer.fit(Model())
    except KeyError as error:
        assert error.args == ("exp_avg_sq",), error
    else:
        raise AssertionError("the run recovered")

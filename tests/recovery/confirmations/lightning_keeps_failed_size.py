"""Lightning's BatchSizeFinder keeps a size that failed, if that size covers the whole data set.

Training then runs out of memory, though half the size had fitted. Exits 0 if confirmed.
"""

import tempfile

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
        if len(x) > 8:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return self.layer(x).square().mean()


finder = BatchSizeFinder(steps_per_trial=1, init_val=4)
with tempfile.TemporaryDirectory() as folder:
    trainer = Trainer(
        accelerator="cpu",
        default_root_dir=folder,
        max_steps=2,
        callbacks=[finder],
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    try:
        trainer.fit(Model())
    except torch.OutOfMemoryError as error:
        assert finder.optimal_batch_size == 16, error
    else:
        raise AssertionError("the run recovered")

"""Lightning's BatchSizeFinder does not reset the GradScaler after an OOM that follows unscale_().

The next step dies in the scaler. Exits 0 if confirmed.
"""

import tempfile

import torch
from lightning.pytorch import LightningModule, Trainer
from lightning.pytorch.callbacks import BatchSizeFinder
from lightning.pytorch.plugins import MixedPrecision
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

    def on_before_optimizer_step(self, optimizer):
        if self.batch_size == 8:
            raise torch.OutOfMemoryError("CUDA out of memory.")


with tempfile.TemporaryDirectory() as folder:
    trainer = Trainer(
        accelerator="cpu",
        default_root_dir=folder,
        max_steps=2,
        callbacks=[BatchSizeFinder(steps_per_trial=1, init_val=4)],
        plugins=[MixedPrecision("16-mixed", "cpu", torch.amp.GradScaler("cpu"))],
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    try:
        trainer.fit(Model())
    except RuntimeError as error:
        assert "unscale_() has already been called" in str(error), error
    else:
        raise AssertionError("the run recovered")

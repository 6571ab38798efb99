"""Lightning's BatchSizeFinder: two trials of one step each, then four steps of training."""

import io
from typing import Any

import torch
from lightning.pytorch import LightningModule, Trainer
from lightning.pytorch.callbacks import BatchSizeFinder
from lightning.pytorch.plugins.io import CheckpointIO
from torch import Tensor, nn
from torch.utils.data import DataLoader, TensorDataset


class InMemory(CheckpointIO):
    """Holds the finder's checkpoint, which a run that is stopped early would leave on disk."""

    def save_checkpoint(self, checkpoint: Any, path: Any, storage_options: Any = None) -> None:
        self.file = io.BytesIO()
        torch.save(checkpoint, self.file)

    def load_checkpoint(self, path: Any, map_location: Any = None, weights_only: Any = None) -> Any:
        self.file.seek(0)
        return torch.load(self.file, map_location="cpu", weights_only=False)

    def remove_checkpoint(self, path: Any) -> None:
        self.file.close()


class Regressor(LightningModule):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 1))
        self.rows = TensorDataset(torch.randn(96, 8), torch.randn(96, 1))
        self.batch_size = 8

    def training_step(self, batch: list[Tensor]) -> Tensor:
        x, y = batch
        return nn.functional.mse_loss(self.layers(x), y)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), lr=0.01)

    def train_dataloader(self) -> DataLoader[tuple[Tensor, ...]]:
        return DataLoader(self.rows, self.batch_size)


torch.manual_seed(0)
Trainer(
    devices=1,
    max_steps=4,
    callbacks=[BatchSizeFinder(steps_per_trial=1, init_val=8, max_trials=2)],
    plugins=[InMemory()],
    logger=False,
    enable_checkpointing=False,
    enable_progress_bar=False,
    enable_model_summary=False,
).fit(Regressor())

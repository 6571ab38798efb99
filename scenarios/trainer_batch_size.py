"""The Transformers Trainer with auto_find_batch_size. It saves and reports nothing."""

import tempfile
from typing import Any

import torch
from torch import Tensor, nn
from transformers import Trainer, TrainingArguments


class Regressor(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 1))

    def forward(self, x: Tensor, labels: Tensor) -> dict[str, Tensor]:
        return {"loss": nn.functional.mse_loss(self.layers(x), labels)}


torch.manual_seed(0)
arguments = TrainingArguments(
    output_dir=tempfile.gettempdir(),  # it must exist, but nothing is written to it
    auto_find_batch_size=True,
    per_device_train_batch_size=16,
    max_steps=6,
    learning_rate=0.01,
    save_strategy="no",
    logging_strategy="no",
    report_to="none",
    disable_tqdm=True,
    dataloader_pin_memory=False,
)
rows: Any = [
    {"x": x, "labels": y} for x, y in zip(torch.randn(96, 8), torch.randn(96, 1), strict=True)
]
Trainer(model=Regressor(), args=arguments, train_dataset=rows).train()

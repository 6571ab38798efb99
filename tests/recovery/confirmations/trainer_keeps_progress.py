"""Trainer's auto_find_batch_size restarts its step count and schedule, but not the model or Adam.

After an OOM in the third step, a run of four steps has applied six. Exits 0 if confirmed.
"""

import tempfile

import torch
from torch import nn
from torch.utils.data import StackDataset
from transformers import Trainer, TrainingArguments


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(8, 1)
        self.seen = []

    def forward(self, x):
        self.seen.append(self.layer.weight.detach().clone())
        if len(self.seen) == 3:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return {"loss": self.layer(x).square().mean()}


model = Model()
with tempfile.TemporaryDirectory() as folder:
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
    trainer.train()

initial, _, at_failure, at_restart, *_ = model.seen
assert torch.equal(at_restart, at_failure) and not torch.equal(at_restart, initial)
assert trainer.state.global_step == trainer.lr_scheduler.last_epoch == 4
assert trainer.optimizer.state[model.layer.weight]["step"] == 6

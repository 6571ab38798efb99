"""Trainer's auto_find_batch_size restarts from a step that only one parameter group has taken.

AdamW updates the weights before it makes the biases' state. Exits 0 if confirmed.
"""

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
        self.seen = []

    def forward(self, x):
        self.seen.append([each.detach().clone() for each in self.parameters()])
        return {"loss": self.layer(x).square().mean()}


model = Model()
init_group, failures = torch.optim.AdamW._init_group, []


def run_out_at_the_biases(optimizer, group, *lists):
    if group["params"][0] is model.layer.bias and not failures:
        failures.append(True)
        raise torch.OutOfMemoryError("CUDA out of memory.")
    return init_group(optimizer, group, *lists)


with (
    tempfile.TemporaryDirectory() as folder,
    mock.patch.object(torch.optim.AdamW, "_init_group", run_out_at_the_biases),
):
    arguments = TrainingArguments(
        output_dir=folder,
        use_cpu=True,
        auto_find_batch_size=True,
        max_steps=2,
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
    )
    Trainer(model=model, args=arguments, train_dataset=StackDataset(x=torch.randn(64, 8))).train()

(weight, bias), (weight_at_restart, bias_at_restart), *_ = model.seen
assert not torch.equal(weight, weight_at_restart) and torch.equal(bias, bias_at_restart)

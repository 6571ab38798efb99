"""The model and the training loop that several scenarios share."""

import argparse
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
WIDTHS = (128, 256, 512, 1024, 2048, 1024, 512, 256, 10)
BATCH = 32


class MLP(nn.Module):
    """Linear layers fc1 to fc8, with functional ReLUs between them."""

    def __init__(self) -> None:
        super().__init__()
        for number, (inputs, outputs) in enumerate(pairwise(WIDTHS), start=1):
            self.add_module(f"fc{number}", nn.Linear(inputs, outputs))

    def forward(self, x: Tensor) -> Tensor:
        *hidden, last = self.children()
        for number, layer in enumerate(hidden, start=1):
            x = self.after(number, functional.relu(layer(x)))
        logits: Tensor = last(x)
        return logits

    def after(self, number: int, x: Tensor) -> Tensor:
        """Called with the ReLU that follows each hidden layer."""
        return x


def scratch_shape() -> tuple[int, int]:
    """Small, for oomfuzz to fail; or with --impossible, more than any machine has."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--impossible", action="store_true")
    return (1_000_000, 1_000_000) if parser.parse_args().impossible else (16, 16)


def train(model: nn.Module, micro_batches: int = 1) -> None:
    optimizer = torch.optim.Adam(model.parameters())
    for step in range(3):
        optimizer.zero_grad()
        for _ in range(micro_batches):
            logits = model(torch.randn(BATCH, WIDTHS[0], device=DEVICE))
            labels = torch.randint(WIDTHS[-1], (BATCH,), device=logits.device)
            loss = functional.cross_entropy(logits, labels)
            loss.backward()
        optimizer.step()
        print(f"step {step}: loss {loss.item():.4f}")

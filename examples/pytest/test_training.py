"""A training loop that retries after an OOM, and the test that holds it to that."""

import torch
from oomfuzz.pytest_plugin import AssertSurvivesOom
from torch import nn


def compute_gradients(model: nn.Module, batch: torch.Tensor, attempts: int = 3) -> None:
    for attempt in range(1, attempts + 1):
        model.zero_grad()  # also drops what a failed backward left
        try:
            model(batch).square().mean().backward()
            return
        except torch.OutOfMemoryError:
            if attempt == attempts:
                raise


def train(steps: int) -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = nn.Sequential(nn.Linear(8, 16), nn.Tanh(), nn.Linear(16, 1)).to(device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for batch in torch.randn(steps, 4, 8, device=device):
        compute_gradients(model, batch)
        optimizer.step()


def test_training_survives_an_oom_in_forward_or_backward(
    assert_survives_oom: AssertSurvivesOom,
) -> None:
    assert_survives_oom(train, 2, phase=["forward", "backward"])

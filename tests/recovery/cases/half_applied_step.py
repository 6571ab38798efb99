"""Trainer class that wraps the whole step in one try and retries it.

Wrong: the step is not atomic. An OOM inside Adam leaves some parameters and
moments updated (on the first step, half-created state and then a KeyError),
and the retry applies them again. For the same reason BatchNorm sees the batch
twice and dropout draws a new mask.

Expect: secondary_error, wrong_state
"""

import torch
from torch import nn

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


class Trainer:
    def __init__(self):
        self.model = nn.Sequential(
            nn.Conv1d(2, 4, 3, bias=False),
            nn.BatchNorm1d(4),
            nn.ReLU(),
            nn.Dropout(0.2),
            nn.Flatten(),
            nn.Linear(24, 2),
        ).to(DEVICE)
        self.optimizer = torch.optim.Adam(self.model.parameters(), lr=1e-2)

    def _step(self, x, y):
        nn.functional.cross_entropy(self.model(x), y).backward()
        self.optimizer.step()

    def train_step(self, x, y, tries=3):
        for _ in range(tries):
            self.optimizer.zero_grad()
            try:
                return self._step(x, y)
            except RuntimeError as err:
                if "out of memory" not in str(err):
                    raise
                print("OOM, retrying step")
        raise torch.OutOfMemoryError("out of memory, giving up")


if __name__ == "__main__":
    torch.manual_seed(0)
    trainer = Trainer()
    batches = [(torch.randn(6, 2, 8), torch.randint(0, 2, (6,))) for _ in range(3)]
    for inputs, labels in batches:
        trainer.train_step(inputs.to(DEVICE), labels.to(DEVICE))
    state = trainer.model.state_dict()
    print("checksum", sum(t.double().abs().sum().item() for t in state.values()))

"""Trainer class that retries the whole step from a snapshot.

Weights, buffers, optimizer state and RNG are saved before the try and put back
with in-place copies, so the rollback allocates no tensor memory.
Contract: same final state as a run without an OOM.

Expect: none
"""

import torch
from torch import nn

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
RNG = torch.cuda if DEVICE == "cuda" else torch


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

    def _snapshot(self):
        state = {p: dict(s) for p, s in self.optimizer.state.items()}
        live = [*self.model.parameters(), *self.model.buffers()]
        live += [t for s in state.values() for t in s.values()]
        return [(t, t.detach().clone()) for t in live], state, RNG.get_rng_state()

    @torch.no_grad()
    def _restore(self, copies, state, rng):
        for tensor, saved in copies:
            tensor.copy_(saved)
        self.optimizer.state.clear()  # drops entries the failed step half-created
        self.optimizer.state.update({p: dict(s) for p, s in state.items()})
        RNG.set_rng_state(rng)

    def _step(self, x, y):
        nn.functional.cross_entropy(self.model(x), y).backward()
        self.optimizer.step()

    def train_step(self, x, y, tries=3):
        snapshot = self._snapshot()
        for _ in range(tries):
            self.optimizer.zero_grad()
            try:
                return self._step(x, y)
            except RuntimeError as err:
                if not any(m in str(err) for m in ("out of memory", "can't allocate memory")):
                    raise
                print("OOM, retrying step")
            self._restore(*snapshot)
        raise torch.OutOfMemoryError("out of memory, giving up")


if __name__ == "__main__":
    torch.manual_seed(0)
    trainer = Trainer()
    batches = [(torch.randn(6, 2, 8), torch.randint(0, 2, (6,))) for _ in range(3)]
    for inputs, labels in batches:
        trainer.train_step(inputs.to(DEVICE), labels.to(DEVICE))
    state = trainer.model.state_dict()
    print("checksum", sum(t.double().abs().sum().item() for t in state.values()))

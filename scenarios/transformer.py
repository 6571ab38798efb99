"""A causal language model of two layers, whose head shares the embedding's weight."""

import torch
from loop import DEVICE, STEPS
from torch import Tensor, nn
from torch.nn import functional

VOCABULARY, WIDTH, LENGTH = 32, 16, 8


class LanguageModel(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(VOCABULARY, WIDTH)
        self.positions = nn.Parameter(torch.zeros(LENGTH, WIDTH))
        layer = nn.TransformerEncoderLayer(WIDTH, 2, 2 * WIDTH, dropout=0.0, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)
        self.head = nn.Linear(WIDTH, VOCABULARY, bias=False)
        self.head.weight = self.embedding.weight

    def forward(self, tokens: Tensor) -> Tensor:
        mask = nn.Transformer.generate_square_subsequent_mask(LENGTH, tokens.device)
        x = self.encoder(self.embedding(tokens) + self.positions, mask, is_causal=True)
        logits: Tensor = self.head(x)
        return logits


torch.manual_seed(0)
model = LanguageModel().to(DEVICE)
optimizer = torch.optim.AdamW(model.parameters())
for step in range(STEPS):
    optimizer.zero_grad()
    text = torch.randint(VOCABULARY, (2, LENGTH + 1), device=DEVICE)
    loss = functional.cross_entropy(model(text[:, :-1]).flatten(0, 1), text[:, 1:].flatten())
    loss.backward()
    optimizer.step()
    print(f"step {step}: loss {loss.item():.4f}")

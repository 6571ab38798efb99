"""Skip a batch in a residual language model with tied weights, fed by a DataLoader.

After a failed backward on a graph that branches, it is PyTorch's engine that holds memory.

Expect: none
"""

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader

device = "cuda" if torch.cuda.is_available() else "cpu"


class LanguageModel(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(20, 32)
        self.mix = nn.Linear(32, 32)
        self.norm = nn.LayerNorm(32)

    def forward(self, tokens):
        h = self.embedding(tokens)
        h = self.norm(h + F.gelu(self.mix(h)))
        return F.linear(h, self.embedding.weight)


def loss_of(model, tokens):
    return F.cross_entropy(model(tokens[:, :-1]).flatten(0, 1), tokens[:, 1:].flatten())


def main():
    torch.manual_seed(0)
    model = LanguageModel().to(device)
    opt = torch.optim.SGD(model.parameters(), lr=0.01)
    for tokens in DataLoader(torch.randint(20, (48, 17)), batch_size=8, shuffle=True):
        model.zero_grad()
        try:
            loss_of(model, tokens.to(device)).backward()
        except torch.OutOfMemoryError:
            print("OOM, skipping batch")
        else:
            opt.step()


if __name__ == "__main__":
    main()

"""A GAN in which either player may miss its turn.

Expect: none
"""

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
generator = nn.Sequential(nn.Linear(4, 16), nn.Tanh(), nn.Linear(16, 8)).to(device)
critic = nn.Linear(8, 1).to(device)
generator_opt = torch.optim.SGD(generator.parameters(), lr=0.05, momentum=0.5)
critic_opt = torch.optim.SGD(critic.parameters(), lr=0.05, momentum=0.5)


def critic_loss(real, noise):
    fake = generator(noise).detach()
    return F.softplus(-critic(real)).mean() + F.softplus(critic(fake)).mean()


for real in torch.randn(4, 16, 8, device=device):
    noise = torch.randn(16, 4, device=device)
    try:
        critic_loss(real, noise).backward()
    except torch.OutOfMemoryError:
        print("the critic misses a turn")
    else:
        critic_opt.step()
    critic_opt.zero_grad()

    try:
        F.softplus(-critic(generator(noise))).mean().backward()
    except torch.OutOfMemoryError:
        print("the generator misses a turn")
    else:
        generator_opt.step()
    generator_opt.zero_grad()
    critic_opt.zero_grad()

"""Plain training loops. Prints the losses of each, and what it allocated on a GPU, as JSON."""

import json
import sys

import torch
import torchvision
from torch import nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.data import DataLoader, TensorDataset

DEV = "cuda" if torch.cuda.is_available() else "cpu"
LAST = f"cuda:{torch.cuda.device_count() - 1}" if DEV == "cuda" else "cpu"


def fit(model, loss_of, optimizer=torch.optim.SGD, **options):
    optimizer = optimizer(model.parameters(), lr=1e-3, **options)
    for _ in range(3):
        optimizer.zero_grad()
        loss = loss_of()
        loss.backward()
        optimizer.step()
        yield loss.item()


def mlp():
    return nn.Sequential(nn.Linear(8, 32), nn.LayerNorm(32), nn.GELU(), nn.Linear(32, 4)).to(DEV)


def classify(model):
    assert torch.backends.cudnn.enabled
    images, labels = torch.randn(4, 3, 32, 32).to(DEV), torch.arange(4).to(DEV)
    return fit(model.to(DEV), lambda: functional.cross_entropy(model(images), labels))


def resnet():
    return classify(torchvision.models.resnet18(num_classes=4))


def vgg():
    features = torchvision.models.vgg.make_layers(torchvision.models.vgg.cfgs["A"], True)
    return classify(nn.Sequential(features, nn.Flatten(), nn.Linear(512, 4)))


def attention(dtype, backend):
    model = nn.Linear(32, 96).to(DEV, dtype)
    x = torch.randn(2, 2, 9, 32).to(DEV, dtype)

    def loss():
        with sdpa_kernel(backend if DEV == "cuda" else SDPBackend.MATH):
            mixed = functional.scaled_dot_product_attention(*model(x).chunk(3, -1), is_causal=True)
        return 100 * mixed.float().square().mean()

    return fit(model, loss)


def efficient_attention():
    return attention(torch.float32, SDPBackend.EFFICIENT_ATTENTION)


def flash_attention_half():
    return attention(torch.bfloat16, SDPBackend.FLASH_ATTENTION)


def grad_scaler_half():
    model, x = mlp(), torch.randn(16, 8).to(DEV)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    scaler = torch.amp.GradScaler(DEV, init_scale=2.0**22, backoff_factor=2.0**-12)
    for _ in range(4):
        optimizer.zero_grad()
        with torch.autocast(DEV, torch.float16):
            loss = functional.cross_entropy(model(x), torch.arange(16, device=DEV) % 4)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        yield from (loss.item(), scaler.get_scale())


def fused_adamw():
    model, x = mlp(), torch.randn(16, 8).to(DEV)
    return fit(model, lambda: model(x).square().mean(), torch.optim.AdamW, fused=True)


def pinned_loader():
    model, rows = mlp(), TensorDataset(torch.randn(12, 8))
    batches = iter(DataLoader(rows, 4, num_workers=2, pin_memory=DEV == "cuda"))

    def loss():
        (x,) = next(batches)
        assert DEV == "cpu" or x.is_pinned()
        return model(x.to(DEV, non_blocking=True)).square().mean()

    return fit(model, loss)


def data_dependent():
    model, x = mlp(), torch.randn(16, 8).to(DEV)

    def loss():
        y = model(x)
        experts = y.argmax(1)
        routed = sum(y[experts == expert].square().sum() for expert in experts.unique().tolist())
        return routed + y[y > 0].mean() * experts.bincount().max() + len(y.relu().nonzero())

    return fit(model, loss)


def two_devices():
    model, x = mlp(), torch.randn(16, 8).to(DEV)
    model[3].to(LAST)
    return fit(model, lambda: model[3](model[:3](x).to(LAST)).square().mean(), torch.optim.Adam)


def recurrent():
    x = torch.randn(5, 2, 8).to(DEV)
    with torch.backends.cudnn.flags(enabled=False):
        model = nn.ModuleList([nn.LSTM(8, 8), nn.GRU(8, 4)]).to(DEV)
        yield from fit(model, lambda: 100 * model[1](model[0](x)[0])[0].square().sum())


def allocated():
    keys = ("allocation.all.allocated", "requested_bytes.all.allocated", "requested_bytes.all.peak")
    return [torch.cuda.memory_stats()[key] for key in keys] if DEV == "cuda" else None


results = {}
for name in sys.argv[1:]:
    torch.manual_seed(0)
    results[name] = {"losses": list(globals()[name]()), "allocated": allocated()}
print(json.dumps(results))

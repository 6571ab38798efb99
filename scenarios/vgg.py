"""torchvision's VGG-11 with random weights and a small classifier, on one image of 32 by 32."""

import torch
from loop import DEVICE, fit
from torch import nn
from torchvision.models import vgg  # type: ignore[import-untyped]

torch.manual_seed(0)
with DEVICE:
    features = vgg.make_layers(vgg.cfgs["A"])
    # The stock classifier has 124 million weights, so it is never given memory.
    with torch.device("meta"):
        model = vgg.VGG(features, init_weights=False)
    model.avgpool = nn.AdaptiveAvgPool2d(1)
    model.classifier = nn.Sequential(nn.Linear(512, 32), nn.ReLU(), nn.Dropout(), nn.Linear(32, 10))
fit(model, 1, 3, 32, 32)

"""torchvision's ResNet-18 with random weights, on two images of 16 by 16."""

import torch
import torchvision  # type: ignore[import-untyped]
from loop import DEVICE, fit

torch.manual_seed(0)
with DEVICE:
    model = torchvision.models.resnet18(num_classes=10)
fit(model, 2, 3, 16, 16)

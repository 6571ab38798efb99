"""After an OOM nobody empties the queue, so the thread that fills it keeps the image for good.

Expect: leak
"""

import queue
import threading

import torch
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(nn.Conv1d(16, 4, 3), nn.ReLU()).cuda().eval()


def cut(image, tiles):
    for tile in image.split(16):
        tiles.put(tile)


@torch.no_grad()
def predict(image, device):
    model.to(device)
    tiles = queue.Queue(maxsize=1)
    threading.Thread(target=cut, args=(image.to(device), tiles), daemon=True).start()
    return torch.cat([model(tiles.get()).cpu() for _ in range(8)])


def predict_anywhere(image):
    try:
        return predict(image, "cuda")
    except torch.OutOfMemoryError:
        pass
    return predict(image, "cpu")


print(predict_anywhere(torch.randn(128, 16, 16)).sum())

"""Correct: a worker that lives on holds its last tile, with or without an OOM.

Expect: none
"""

import queue
import threading

import torch
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(256, 16), nn.ReLU(), nn.Linear(16, 4)).cuda().eval()
seen = queue.Queue()


def watch():
    while True:
        tile = seen.get()
        print(tile.shape)
        seen.task_done()


threading.Thread(target=watch, daemon=True).start()


@torch.no_grad()
def predict(image, device):
    model.to(device)
    scores = []
    for part in image.split(16):
        tile = part.to(device)
        if tile.is_cuda:
            seen.put(tile)
            seen.join()
        scores.append(model(tile).cpu())
    return torch.cat(scores)


def predict_anywhere(image):
    try:
        return predict(image, "cuda")
    except torch.OutOfMemoryError:
        pass
    return predict(image, "cpu")


print(predict_anywhere(torch.randn(120, 256)).sum())

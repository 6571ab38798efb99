"""Correct: the thread is told to stop, though it may not have noticed when the program ends.

Expect: none
"""

import contextlib
import queue
import threading

import torch
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(nn.Conv1d(16, 4, 3), nn.ReLU()).cuda().eval()


def cut(image, tiles, stop):
    left = list(image.split(16))
    while left and not stop.is_set():
        with contextlib.suppress(queue.Full):
            tiles.put(left[0], timeout=5)
            del left[0]


@torch.no_grad()
def predict(image, device):
    model.to(device)
    tiles, stop = queue.Queue(maxsize=1), threading.Event()
    threading.Thread(target=cut, args=(image.to(device), tiles, stop), daemon=True).start()
    try:
        return torch.cat([model(tiles.get()).cpu() for _ in range(8)])
    finally:
        stop.set()


def predict_anywhere(image):
    try:
        return predict(image, "cuda")
    except torch.OutOfMemoryError:
        pass
    return predict(image, "cpu")


print(predict_anywhere(torch.randn(128, 16, 16)).sum())

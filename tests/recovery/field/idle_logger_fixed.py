"""Correct: an idle thread can reach the failed attempt's image, but is not what keeps it.

Expect: none
"""

import queue
import threading

import torch
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(256, 16), nn.ReLU(), nn.Linear(16, 4)).cuda().eval()


class Predictor:
    def __init__(self):
        self.lines = queue.Queue()
        threading.Thread(target=self.log, daemon=True).start()

    def log(self):
        while True:
            print(self.lines.get())

    @torch.no_grad()
    def predict(self, image):
        try:
            self.on_gpu = image.cuda()
            scores = model(self.on_gpu).cpu()
            del self.on_gpu
            return scores
        except torch.OutOfMemoryError:
            pass
        return model.cpu()(image)


predictor = Predictor()
print(predictor.predict(torch.randn(128, 256)).sum())

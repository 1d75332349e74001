"""PyTorch's times on an NVIDIA GPU, in microseconds, replayed from CUDA graphs."""

import statistics
import time

import torch
from torch import nn

torch.backends.cudnn.benchmark = True
torch.set_grad_enabled(False)


def capture(work, repeats):
    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream):
        for _ in range(3):
            work()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(repeats):
            work()
    return graph


def replay_us(work, repeats=20):
    graph, samples = capture(work, repeats), []
    for _ in range(30):
        start = time.perf_counter()
        graph.replay()
        torch.cuda.synchronize()
        samples.append(time.perf_counter() - start)
    return statistics.median(samples) * 1e6 / repeats


def gemm(m, n, k):
    """cuBLASLt, which writes int32 and takes only multiples of 8, so sizes are rounded up."""
    n, k = -(-n // 8) * 8, -(-k // 8) * 8
    a, b = (torch.randint(-128, 128, s, dtype=torch.int8, device="cuda") for s in ((m, k), (n, k)))
    return replay_us(lambda: torch._int_mm(a, b.t()))


def channels_last(module, shape):
    form = {"device": "cuda", "dtype": torch.half, "memory_format": torch.channels_last}
    return module.to(**form), torch.randn(shape).to(**form)


def depthwise(batch, side, channels, size, stride):
    layer = nn.Conv2d(channels, channels, size, stride, size // 2, groups=channels, bias=False)
    layer, x = channels_last(layer, (batch, channels, side, side))
    return replay_us(lambda: layer(x))


def convolution(batch, side, channels):
    layer = nn.Conv2d(channels, channels, 3, padding=1, bias=False)
    layer, x = channels_last(layer, (batch, channels, side, side))
    return replay_us(lambda: layer(x))


def activated(inputs, outputs, size, stride=1, groups=1):
    return [nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups), nn.ReLU6(True)]


class Bottleneck(nn.Sequential):
    def __init__(self, inputs, outputs, expansion, stride):
        wide = inputs * expansion
        expand = activated(inputs, wide, 1) if expansion > 1 else []
        super().__init__(
            *expand, *activated(wide, wide, 3, stride, wide), nn.Conv2d(wide, outputs, 1)
        )
        self.residual = inputs == outputs and stride == 1

    def forward(self, x):
        return x + super().forward(x) if self.residual else super().forward(x)


def mobilenet_v2(batch):
    """Half precision with batch norm folded, input and output left on the device."""
    stages = [
        (1, 16, 1, 1),
        (6, 24, 2, 2),
        (6, 32, 3, 2),
        (6, 64, 4, 2),
        (6, 96, 3, 1),
        (6, 160, 3, 2),
        (6, 320, 1, 1),
    ]
    layers, channels = activated(3, 32, 3, 2), 32
    for expansion, outputs, count, stride in stages:
        for index in range(count):
            layers.append(Bottleneck(channels, outputs, expansion, 1 if index else stride))
            channels = outputs
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(1280, 1001), nn.Softmax(1)]
    model = nn.Sequential(*layers, *activated(channels, 1280, 1), *head)
    model, x = channels_last(model, (batch, 3, 224, 224))
    return replay_us(lambda: model(x), repeats=1)


def tflite_model(path):
    import peers_tflite

    return replay_us(peers_tflite.network(path), repeats=1)

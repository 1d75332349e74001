"""Seeded runs of separable blocks, with all that may come between their layers."""

import numpy as np

import armcld

from .tangles import DTYPES, Tangle


class Blocks(Tangle):
    def filter(self, x, size, multiplier=1, stride=1):
        channels = self.depth[x] * multiplier
        if self.dtype == "F32":
            weights = armcld.Tensor("F32", data=self.values(1, size, size, channels) / size)
            bias = armcld.Tensor("F32", data=self.values(channels))
        else:
            data = self.rng.integers(-127, 128, (1, size, size, channels), np.int8)
            scales = (self.rng.uniform(0.7, 1.3, channels) / (73 * size)).tolist()
            weights = armcld.Tensor("QSYMM8_PER_CHANNEL", data=data, scale=scales, axis=3)
            bias = armcld.Tensor("S32", data=self.rng.integers(-999, 999, channels, np.int32))
        inputs = {"input": x, "weights": weights, "bias": bias}
        window = {"stride": (stride, stride), "padding_mode": "same"}
        return self.node("depthwise_conv2d", inputs, channels, **window)

    def gate(self, x):
        factors = self.tensor(None, 0.01, -100, data=self.values(self.batch, 1, 1, self.depth[x]))
        return self.node(
            "mul",
            dict(zip(self.rng.permutation(["a", "b"]), (x, factors), strict=True)),
            self.depth[x],
            0.03,
        )

    def perhaps_bend(self, x):
        return self.node("leaky_relu", {"input": x}, alpha=0.6) if self.rng.integers(2) else x

    def end(self, x, addend, even):
        rng, is_real = self.rng, self.dtype == "F32"
        if addend and is_real and self.depth[addend] < self.depth[x]:
            padding = (0,) * 7 + (self.depth[x] - self.depth[addend],)
            addend = self.node("pad", {"input": addend}, self.depth[x], padding=padding)
        if addend and self.depth[addend] == self.depth[x]:
            pair = dict(zip(rng.permutation(["a", "b"]), (x, addend), strict=True))
            x = self.node("add", pair, scale=0.03, **even)
        if is_real and rng.integers(2):
            slopes = armcld.Tensor("F32", data=self.values(self.depth[x]) / 2)
            x = self.node("prelu", {"input": x, "alpha": slopes})
        return x


def random_blocks(seed):
    """The graph, and the precision at which it makes chains."""
    rng, dtype = np.random.default_rng(seed), DTYPES[seed % 3]
    is_real = dtype == "F32"
    widths = [[8, 16, 72], [4, 12, 36, 68], [2, 6, 42]][rng.integers(2 + is_real)]
    net = Blocks(seed, dtype, int(rng.choice(widths)), 1 + seed % 2, int(rng.choice([3, 10, 37])))
    size = int(rng.choice([3, 5]))
    even = {"ties_to_even": True} if not is_real and rng.integers(2) else {}
    narrow = wide = net.input
    for block in range(rng.integers(1, 6)):
        stride = 2 if rng.integers(5) == 0 else 1
        if not is_real and block == 0 and stride == 1 and rng.integers(2):
            first = net.gate(wide)
        else:
            multiplier = 1 if is_real else int(rng.choice([1, 1, 1, 1, 3]))
            first = net.perhaps_bend(net.filter(wide, size, multiplier, stride))
        channels = net.depth[narrow] if rng.integers(2) else int(rng.choice(widths))
        projected = net.perhaps_bend(net.convolve(first, channels))
        narrow = wide = net.end(projected, narrow if stride == 1 else None, even)
        if rng.integers(2):
            wide = net.end(
                net.perhaps_bend(net.convolve(narrow, int(rng.choice(widths)))), None, even
            )
    net.graph.outputs[:] = dict.fromkeys([narrow, wide])
    return net, "f16" if is_real else None

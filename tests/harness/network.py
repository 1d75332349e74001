"""Small quantized networks, built layer by layer."""

import numpy as np

import armcld

MIDDLE = {"QASYMM8": 120, "QASYMM8_SIGNED": -8}


class Network:
    def __init__(self, dtype="QASYMM8", channels=16, side=7):
        self.rng, self.channels = np.random.default_rng(5), channels
        self.input = armcld.Tensor(
            dtype, (2, side, side, channels), scale=0.02, zero_point=MIDDLE[dtype]
        )
        self.graph, self.dtype = armcld.Graph([self.input], []), dtype

    def node(self, op, inputs, scale=0.02, offset=0, **params):
        output = armcld.Tensor(self.dtype, scale=scale, zero_point=MIDDLE[self.dtype] + offset)
        self.graph.add(op, inputs, {"output": output}, **params)
        return output

    def convolve(self, x, size=1, op="conv2d", **params):
        n, axis = self.channels, 0 if op == "conv2d" else 3
        data = self.rng.integers(-127, 128, (n if axis == 0 else 1, size, size, n), np.int8)
        # Keeps the spread of the stored values from layer to layer.
        unit = 0.017 / (x.scale * 73 * size * (n if axis == 0 else 1) ** 0.5)
        scales = (self.rng.uniform(0.7, 1.3, n) * unit).tolist()
        weights = armcld.Tensor("QSYMM8_PER_CHANNEL", data=data, scale=scales, axis=axis)
        return self.node(op, {"input": x, "weights": weights}, 0.017, 5, **params)

    def add(self, a, b, **params):
        return self.node("add", {"a": a, "b": b}, 0.031, -7, **params)

    def saved_dispatches(self, client, *outputs, variants=()):
        self.graph.outputs += outputs
        limits = np.iinfo(self.input.storage)
        x = self.rng.integers(limits.min, limits.max + 1, self.input.shape, self.input.storage)
        with (
            client.prepare(self.graph, variants=variants) as fused,
            client.prepare(self.graph, variants=variants, fuse=False) as apart,
        ):
            for got, expected in zip(fused.run(x), apart.run(x), strict=True):
                assert len(np.unique(expected)) > 20
                np.testing.assert_array_equal(got, expected)
            return apart.info.dispatches - fused.info.dispatches

"""Seeded random graphs full of what the planner fuses, or reads and writes in place."""

import numpy as np

import armcld

DTYPES = ("QASYMM8", "QASYMM8_SIGNED", "F32")
SIDE = 5


class Tangle:
    """Square NHWC images. Each method adds a few nodes, and gives the image that they end in."""

    def __init__(self, seed, dtype, channels=16, batch=1, side=SIDE):
        self.rng, self.dtype, self.batch = np.random.default_rng(seed), dtype, batch
        self.graph, self.depth, self.read = armcld.Graph([], []), {}, set()
        self.input = self.tensor(channels, shape=(batch, side, side, channels))
        self.graph.inputs.append(self.input)

    def tensor(self, channels, scale=0.02, zero=0, **more):
        zero += 120 if self.dtype == "QASYMM8" else -8
        more |= {} if self.dtype == "F32" else {"scale": scale, "zero_point": zero}
        tensor = armcld.Tensor(self.dtype, **more)
        self.depth[tensor] = channels
        return tensor

    def values(self, *shape):
        if self.dtype == "F32":
            return self.rng.normal(size=shape).astype(np.float32)
        storage = armcld.Tensor(self.dtype).storage
        return self.rng.integers(0, 256, shape).astype(storage)

    def node(self, op, inputs, channels=None, scale=0.02, zero=0, **params):
        operands = inputs.get("inputs") or list(inputs.values())
        self.read |= {*operands}
        output = self.tensor(channels or self.depth[operands[0]], scale, zero)
        self.graph.add(op, inputs, {"output": output}, **params)
        return output

    def convolve(self, x, channels=16, size=1, **params):
        shape = (channels, size, size, self.depth[x])
        unit = 1 / (size * self.depth[x] ** 0.5)
        if self.dtype == "F32":
            weights = armcld.Tensor("F32", data=self.values(*shape) * np.float32(unit))
        else:
            data = self.rng.integers(-127, 128, shape, np.int8)
            scales = (self.rng.uniform(0.7, 1.3, channels) * unit / 73).tolist()
            weights = armcld.Tensor("QSYMM8_PER_CHANNEL", data=data, scale=scales, axis=0)
        inputs = {"input": x, "weights": weights}
        return self.node("conv2d", inputs, channels, padding_mode="same", **params)

    def residual(self, x, size=3):
        return self.node("add", {"a": self.convolve(x, self.depth[x], size), "b": x})

    def part(self, x, first, last, step=1):
        bounds = {"begin": (0, 0, 0, first), "end": (9, 9, 9, last), "strides": (1, 1, 1, step)}
        return self.node("strided_slice", {"input": x}, len(range(first, last, step)), **bounds)

    def join(self, *parts):
        channels = sum(self.depth[part] for part in parts)
        return self.node("concatenation", {"inputs": list(parts)}, channels, axis=3)

    def stack_and_cut(self, x):
        """Joins along an outer axis, through reshapes, and takes a window out of the middle."""
        rows = (self.batch, SIDE * SIDE, -1)
        parts = [self.convolve(x, 8), self.convolve(x, 8)]
        parts = [self.node("reshape", {"input": part}, shape=rows) for part in parts]
        both = self.bend(self.node("concatenation", {"inputs": parts}, 8, axis=1))
        bounds = {"begin": (0, 3, 0), "end": (9, 3 + SIDE * SIDE, 8), "strides": (1, 1, 1)}
        window = self.node("strided_slice", {"input": both}, **bounds)
        return self.node("reshape", {"input": window}, shape=(self.batch, SIDE, SIDE, 8))

    def flip(self, x):
        return self.node("transpose", {"input": x}, permutation=(0, 2, 1, 3))

    def pool(self, x):
        op = self.rng.choice(["max_pool2d", "average_pool2d"])
        return self.node(op, {"input": x}, size=(2, 2), stride=(1, 1), padding_mode="same")

    def zoom(self, x):
        large = self.node("resize_nearest_neighbor", {"input": x}, output_size=(7, 8))
        return self.node("resize_nearest_neighbor", {"input": large}, output_size=(SIDE, SIDE))

    def bend(self, x):
        op = self.rng.choice(["leaky_relu", "neg"])
        return self.node(op, {"input": x}, **({"alpha": 0.6} if op == "leaky_relu" else {}))

    def shift(self, x):
        offsets = self.tensor(None, 0.005, data=self.values(self.depth[x]))
        return self.node(self.rng.choice(["add", "sub"]), {"a": x, "b": offsets})

    def mix(self, x):
        """Keeps two values at once."""
        first = self.shift(x)
        return self.node("maximum", {"a": self.bend(first), "b": self.shift(self.bend(first))})

    def excite(self, x, reduce="mean"):
        params = {"axes": (1, 2), "keep_dims": True} if reduce == "mean" else {"size": (SIDE, SIDE)}
        means = self.node(reduce, {"input": x}, **params)
        gate = self.convolve(self.convolve(means, 6, activation="relu"), self.depth[x])
        gate = self.node("logistic", {"input": gate}, scale=1 / 256, zero=-120)
        return self.node("mul", {"a": x, "b": gate}, scale=0.02)

    def normalize(self, x, axes=(3,), squares="square"):
        over = {"axes": axes, "keep_dims": True}
        mean = self.node("mean", {"input": x}, **over)
        centred = self.node("sub", {"a": x, "b": mean})
        operands = {
            "square": {"input": centred},
            "mul": {"a": centred, "b": centred},
            "squared_difference": {"a": mean, "b": x},
        }
        variance = self.node("mean", {"input": self.node(squares, operands[squares])}, **over)
        epsilon = armcld.Tensor("F32", data=np.float32(0.1))
        factor = self.node("rsqrt", {"input": self.node("add", {"a": variance, "b": epsilon})})
        return self.shift(self.node("mul", {"a": centred, "b": factor}))

    def grow(self, steps):
        rng, images = self.rng, [self.input]

        def recent():
            return images[-rng.integers(1, min(len(images), 4) + 1)]

        def part(x):
            unit = rng.choice([1, 4, 8, 8])
            first = unit * rng.integers(-(-self.depth[x] // unit))
            last = min(first + unit * rng.integers(1, 3), self.depth[x])
            return self.part(x, first, last, rng.choice([1, 1, 1, 2]))

        def join(x):
            others = [recent() for _ in range(rng.integers(1, 3))]
            return self.join(*rng.permutation([x, *others])) if self.depth[x] < 64 else part(x)

        def convolve(x):
            return self.convolve(x, rng.choice([3, 8, 16, 16]), rng.choice([1, 3]))

        ways = [part, join, convolve] * 3 + [self.residual, self.stack_and_cut, self.flip]
        ways += [self.pool, self.zoom, self.bend, self.shift, self.mix, self.excite]
        ways += [self.normalize] * (self.dtype == "F32")
        for _ in range(steps):
            images.append(rng.choice(ways)(recent()))
        return [image for image in images if image not in self.read]

    def saved_dispatches(self, client, *outputs, variants=(), **options):
        """Checks that fusion changes no result."""
        self.graph.outputs[:] = outputs
        x = self.values(*self.input.shape)
        with (
            client.prepare(self.graph, variants=variants, **options) as fused,
            client.prepare(self.graph, variants=variants, fuse=False, **options) as apart,
        ):
            for got, expected in zip(fused.run(x), apart.run(x), strict=True):
                assert len(np.unique(expected)) > 1
                rounding = 1e-5 * (self.dtype == "F32")
                np.testing.assert_allclose(got, expected, rounding, rounding)
            return apart.info.dispatches - fused.info.dispatches


def check_tangle(client, seed, steps=16, **options):
    tangle = Tangle(seed, DTYPES[seed % 3], batch=1 + seed // 3 % 2)
    return tangle.saved_dispatches(client, *tangle.grow(steps), **options)

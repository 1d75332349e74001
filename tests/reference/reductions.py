"""Pooling, mean, arg max and softmax."""

import functools
import math

import numpy as np

from . import tensor_math as tm
from .tensor_math import BYTES, F32, REAL


def pool_cases(op, rng):
    for number in range(32):
        spec = tm.encoding(rng, (*REAL * 10, "U8", "S8")[number])
        shape = [1 + number % 2, *rng.integers(1, 10, 2).tolist(), tm.pick(rng, (1, 3, 8, 13, 24))]
        mode = tm.pick(rng, ("same", "same", "valid", "explicit"))
        size = [int(rng.integers(1, side + (3 if mode == "same" else 1))) for side in shape[1:3]]
        if number % 5 == 0:
            size = shape[1:3]
        params = {"size": size, "stride": rng.integers(1, 4, 2).tolist(), "padding_mode": mode}
        if mode == "explicit":
            params["padding"] = [int(rng.integers(size[side // 2])) for side in range(4)]
        if spec["dtype"] in REAL:
            params |= tm.random_activation(rng)
        yield tm.inexact(tm.make_case(op, tm.filled(rng, spec, shape), spec, **params))


def window_starts(params, axis, side):
    size, stride = params["size"][axis], params["stride"][axis]
    before, after = params.get("padding", [0] * 4)[2 * axis : 2 * axis + 2]
    if params["padding_mode"] == "same":
        total = max((math.ceil(side / stride) - 1) * stride + size - side, 0)
        before, after = total // 2, total - total // 2
    return range(-before, side + after - size + 1, stride)


def pool(case):
    source, output, params = tm.ports(case)
    data = source["data"].astype(np.float64)
    reduce = np.max if case["op"] == "max_pool2d" else np.mean
    height, width = params["size"]
    pixels = [
        [
            reduce(data[:, max(y, 0) : y + height, max(x, 0) : x + width], axis=(1, 2))
            for x in window_starts(params, 1, data.shape[2])
        ]
        for y in window_starts(params, 0, data.shape[1])
    ]
    result = np.array(pixels).transpose(2, 0, 1, 3)
    if source["dtype"] != "F32":
        result = tm.away(result) - output.get("zero_point", 0)
    return tm.finish(result, output, params)


def mean_cases(rng):
    layouts = [([1, 7, 7, 24], [1, 2]), ([2, 300], [-1]), ([2, 3, 2, 3, 2], [0, 2, 4])]
    layouts += [([2, 2, 3, 2, 3, 2], [0, 2, 4]), ([3, 4, 5, 2], [3, 1, 1]), ([2, 5, 6, 3], [2, 1])]
    for rank in (1, 2, 3, 4, 4, 5):
        layouts.append((tm.random_shape(rng, rank), [a for a in range(rank) if tm.coin(rng)]))
    for shape, axes in layouts:
        for dtype in REAL:
            spec = tm.encoding(rng, dtype, 0.02, 0.1)
            output = spec if tm.coin(rng) else tm.encoding(rng, dtype, 0.02, 0.1)
            params = {"axes": axes, "keep_dims": tm.coin(rng)}
            yield tm.inexact(tm.make_case("mean", tm.filled(rng, spec, shape), output, **params))


def mean(case):
    source, output, params = tm.ports(case)
    axes = tuple({axis % len(source["shape"]) for axis in params["axes"]})
    keep = params["keep_dims"]
    if source["dtype"] == "F32":
        return tm.finish(source["data"].mean(axes, np.float64, keepdims=keep), output)
    count = math.prod(source["shape"][axis] for axis in axes)
    mantissa, exponent = tm.split(source["scale"] / output["scale"])
    shift = min(count.bit_length() - 1, 31 + exponent)
    total = np.sum(tm.centred(source), axes, keepdims=keep)
    return tm.finish(tm.multiply(total, (mantissa << shift) // count, exponent - shift), output)


def arg_max_cases(rng):
    for number, dtype in enumerate((*REAL * 6, "U8", "S8")):
        shape = tm.random_shape(rng, 1 + number % 4) if number >= 3 else [2, 1001]
        source = tm.filled(rng, tm.encoding(rng, dtype), shape)
        if tm.coin(rng):  # many ties, and for floats both zeros
            data = source["data"]
            source["data"] = np.round(data / 4) if dtype == "F32" else data // 64
        axis = int(rng.integers(-len(shape), len(shape))) if number >= 3 else -1
        yield tm.make_case("arg_max", source, {"dtype": tm.pick(rng, ("S32", "S64"))}, axis=axis)
    data = np.array([[1, np.nan, 2], [np.nan, -np.inf, -np.inf], [np.nan] * 3], F32)
    source = {"dtype": "F32", "shape": [3, 3], "data": data}
    yield tm.make_case("arg_max", source, {"dtype": "S32"}, axis=1) | {"beyond_tflite": True}
    # On both sides of the rows that x86 gives to one work-item. Ties are common in the long ones.
    for depth in (7, 8, 9, 21, 4096, 4097):
        for dtype in BYTES:
            source = tm.filled(rng, tm.encoding(rng, dtype), [19, depth])
            yield tm.make_case("arg_max", source, {"dtype": tm.pick(rng, ("S32", "S64"))}, axis=1)


def arg_max(case):
    source, output, params = tm.ports(case)
    ranks = np.nan_to_num(source["data"].astype(np.float64), nan=-np.inf, neginf=-1e300)
    return {"output": np.asarray(ranks.argmax(params["axis"]), tm.storage(output["dtype"]))}


def softmax_cases(rng):
    shapes = [[1, 1001], [3, 91], [70, 2], [1], [2, 3, 4, 10], [2, 400]]
    for shape in shapes + [tm.random_shape(rng, rank) for rank in (1, 2, 3, 4)]:
        for dtype in REAL:
            output = {"dtype": dtype}
            if dtype in BYTES:
                output |= {"scale": 1 / 256, "zero_point": np.iinfo(tm.storage(dtype)).min}
            source = tm.filled(rng, tm.encoding(rng, dtype, 0.04, 1), shape)
            beta = tm.pick(rng, (1.0, 1.0, 0.5, 2.25))
            yield tm.inexact(tm.make_case("softmax", source, output, beta=beta))
    # Sums on both sides of 512, past which the interpreter's shift is out of range.
    output = {"dtype": "QASYMM8", "scale": 1 / 256, "zero_point": 0}
    for depth in (511, 512, 513, 9000):
        flat = {**output, "shape": [depth], "data": np.full(depth, 9, np.uint8)}
        yield tm.make_case("softmax", flat, output, beta=1.0) | {"beyond_tflite": depth >= 512}


def fixed_exp(x):
    """gemmlowp's exp of x <= 0, from 26 fraction bits to 31."""
    high = tm.doubling_high
    within_quarter = x % 2**24 - 2**24
    t = within_quarter * 32 + 2**28
    t2 = high(t, t)
    series = high(tm.divide_by_power(high(t2, t2), 2) + high(t2, t), 715827883) + t2
    result = 1895147668 + high(1895147668, t + tm.divide_by_power(series, 1))
    factors = (1672461947, 1302514674, 790015084, 290630308, 39332535, 720401, 242)
    for bit, factor in enumerate(factors, 24):
        result = np.where((within_quarter - x) >> bit & 1, high(result, factor), result)
    return np.where(x == 0, 2**31 - 1, result)


def fixed_reciprocal(denominator):
    """From [1, 2) with 31 fraction bits."""
    high, half = tm.doubling_high, denominator // 2
    x = 1515870810 + high(half, -1010580540)
    for _ in range(3):
        x = x + 4 * high(x, 2**29 - high(half, x))
    return np.minimum(2 * x, 2**31 - 1)


def softmax(case):
    source, output, params = tm.ports(case)
    if source["dtype"] == "F32":
        terms = np.exp(source["data"].astype(np.float64) * params["beta"])
        return tm.finish(terms / terms.sum(-1, keepdims=True), output)
    steps = tm.centred(source)
    steps -= steps.max(-1, keepdims=True)
    mantissa, exponent = tm.split(min(params["beta"] * source["scale"] * 2**26, 2**31 - 1))
    counts = steps >= -(31 * 2**26 >> exponent)
    terms = fixed_exp(tm.multiply(steps * counts, mantissa, exponent)) * counts
    total = tm.divide_by_power(terms, 12).sum(-1, keepdims=True)
    bits = np.frexp(total)[1].astype(np.int64)
    reciprocal = fixed_reciprocal((total * 2.0 ** (32 - bits)).astype(np.int64))
    return tm.finish(tm.divide_by_power(tm.doubling_high(reciprocal, terms), bits + 3), output)


OPERATORS = {
    **{op: (functools.partial(pool_cases, op), pool) for op in ("average_pool2d", "max_pool2d")},
    "mean": (mean_cases, mean),
    "arg_max": (arg_max_cases, arg_max),
    "softmax": (softmax_cases, softmax),
}

"""Pooling, and the functions of a row: arg max, top k, softmax and normalization."""

import functools
import math

import numpy as np

from . import tensor_math as tm
from .arithmetic import inverse_root
from .tensor_math import BYTES, F32, REAL


def pool_cases(op, rng):
    for number in range(32):
        spec = tm.encoding(rng, (*REAL * 10, "U8", "S8")[number])
        channels = tm.pick(rng, (1, 3, 8, 13, 24, 37))
        shape = [1 + number % 2, *rng.integers(1, 10, 2).tolist(), channels]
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


def arg_max_cases(op, rng):
    for number, dtype in enumerate((*REAL * 6, "U8", "S8", "S32", "S32", "BOOL")):
        shape = tm.random_shape(rng, 1 + number % 4) if number >= 3 else [2, 1001]
        source = tm.filled(rng, tm.encoding(rng, dtype), shape)
        if tm.coin(rng) and dtype != "BOOL":  # many ties, and for floats both zeros
            data = source["data"]
            source["data"] = np.round(data / 4) if dtype == "F32" else data // 64
        axis = int(rng.integers(-len(shape), len(shape))) if number >= 3 else -1
        yield tm.make_case(op, source, {"dtype": tm.pick(rng, ("S32", "S64"))}, axis=axis)
    data = np.array([[1, np.nan, 2], [np.nan, -np.inf, -np.inf], [np.nan] * 3], F32)
    source = {"dtype": "F32", "shape": [3, 3], "data": data}
    yield tm.make_case(op, source, {"dtype": "S32"}, axis=1) | {"beyond_tflite": True}
    # On both sides of the rows that x86 gives to one work-item. Ties are common in the long ones.
    for depth in (7, 8, 9, 21, 4096, 4097):
        for dtype in BYTES:
            source = tm.filled(rng, tm.encoding(rng, dtype), [19, depth])
            yield tm.make_case(op, source, {"dtype": tm.pick(rng, ("S32", "S64"))}, axis=1)


def arg_max(case):
    source, output, params = tm.ports(case)
    ranks = source["data"].astype(np.float64) * (-1 if case["op"] == "arg_min" else 1)
    ranks = np.nan_to_num(ranks, nan=-np.inf, neginf=-1e300)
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
    # Around the vectors of the kernels for short rows, with exponentials from all of the table.
    for depth, scale in ((15, 0.001), (16, 0.03), (17, 0.01), (32, 1e-6), (32, 0.05), (33, 0.03)):
        source = tm.filled(rng, {**output, "scale": scale}, [275, depth])
        yield tm.make_case("softmax", source, output, beta=1.0)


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


def fixed_log(x):
    """TensorFlow Lite's logarithm of one number from 1 up, from 19 fraction bits to 26."""
    high, root_half, top = tm.doubling_high, 1518500250, 2**31 - 1
    a, b = 31 - int(x).bit_length(), 31 - int(high(x, root_half)).bit_length()
    r = min(2 * int(high(int(x) << a, root_half)), int(x) << b, top)
    power = max((11 - a) * 2**25 + 2**23, (12 - b) * 2**25 - 2**23)
    p, q = (r + 1805811302) // 2, 2 * (r - 1805811301)
    numerator = high(q, r) + high(high(q, high(q, q)), 117049297)
    denominator = 2**31 + high(p, 1057819769 + q + high(high(q, q), 127690142)) + high(q, 638450708)
    rest = high(tm.divide_by_power(numerator, 6), tm.fixed_reciprocal(denominator))
    return 2 * (high(power, 1488522236) + rest)


def softmax(case):
    source, output, params = tm.ports(case)
    beta, is_log = params.get("beta", 1), case["op"] == "log_softmax"
    if source["dtype"] == "F32":
        terms = np.exp(source["data"].astype(np.float64) * beta)
        shares = terms / terms.sum(-1, keepdims=True)
        return tm.finish(np.log(shares) if is_log else shares, output)
    steps = tm.centred(source)
    steps -= steps.max(-1, keepdims=True)
    mantissa, exponent = tm.split(min(beta * source["scale"] * 2**26, 2**31 - 1))
    counts = steps >= -(31 * 2**26 >> exponent)
    terms = fixed_exp(tm.multiply(steps * counts, mantissa, exponent)) * counts
    total = tm.divide_by_power(terms, 12).sum(-1, keepdims=True)
    if is_log:
        logs = tm.multiply(steps * counts, mantissa, exponent) - np.vectorize(fixed_log)(total)
        return tm.finish(np.where(counts, tm.divide_by_power(logs, 22), -999), output)
    bits = np.frexp(total)[1].astype(np.int64)
    reciprocal = tm.fixed_reciprocal((total * 2.0 ** (32 - bits)).astype(np.int64))
    return tm.finish(tm.divide_by_power(tm.doubling_high(reciprocal, terms), bits + 3), output)


def row_cases(op, scale, above_lowest, rng):
    shapes = [[1, 1001], [30, 91], [70, 2], [1], [2, 3, 4, 10], [200, 1], [40, 400]]
    for shape in shapes + [tm.random_shape(rng, rank) for rank in (1, 2, 3, 4)]:
        for dtype in REAL:
            output = {"dtype": dtype}
            if dtype in BYTES:
                output |= {
                    "scale": scale,
                    "zero_point": np.iinfo(tm.storage(dtype)).min + above_lowest,
                }
            yield tm.inexact(
                tm.make_case(op, tm.filled(rng, tm.encoding(rng, dtype, 0.01, 0.5), shape), output)
            )
    yield tm.inexact(
        tm.make_case(op, tm.given({"dtype": "F32"}, np.zeros((2, 3))), {"dtype": "F32"})
    )


def normalize(case):
    source, output, _ = tm.ports(case)
    if source["dtype"] == "F32":
        x = source["data"].astype(np.float64)
        return tm.finish(x / np.maximum(np.linalg.norm(x, axis=-1, keepdims=True), 1e-6), output)

    def scale_row(row):
        mantissa, exponent = inverse_root(int(row @ row))
        if source["dtype"] == "QASYMM8":
            return tm.multiply(row * 128, mantissa, exponent)
        return tm.multiply(row, mantissa, exponent + 7)

    return tm.finish(np.apply_along_axis(scale_row, -1, tm.centred(source)), output)


def top_k_cases(rng):
    sizes = [([1], 1), ([3, 16], 16), ([2, 17], 3), ([2, 3, 300], 40), ([5000], 300), ([257], 257)]
    for shape, k in sizes:
        for dtype in (*REAL, *tm.WIDE):
            spec = tm.encoding(rng, dtype)
            source = tm.filled(rng, spec, shape)
            if dtype == "F32" and tm.coin(rng):
                source["data"] = np.round(source["data"])
            case = tm.make_case("top_k", source, spec, k=k)
            case["outputs"] = {"values": spec, "indices": {"dtype": "S32"}}
            yield case | {"large": math.prod(shape) > 500}


def top_k(case):
    data = case["inputs"]["input"]["data"]
    order = np.argsort(-data if data.dtype.kind == "f" else ~data, -1, kind="stable")
    indices = order[..., : case["params"]["k"]]
    return {"values": np.take_along_axis(data, indices, -1), "indices": indices.astype(np.int32)}


OPERATORS = {
    **{op: (functools.partial(pool_cases, op), pool) for op in ("average_pool2d", "max_pool2d")},
    **{op: (functools.partial(arg_max_cases, op), arg_max) for op in ("arg_max", "arg_min")},
    "top_k": (top_k_cases, top_k),
    "softmax": (softmax_cases, softmax),
    "log_softmax": (functools.partial(row_cases, "log_softmax", 1 / 16, 255), softmax),
    "l2_normalization": (functools.partial(row_cases, "l2_normalization", 1 / 128, 128), normalize),
}

"""Reductions along any axes."""

import functools
import math

import numpy as np

from . import tensor_math as tm
from .tensor_math import BYTES, REAL, WIDE

REDUCTIONS = {
    "mean": np.sum,
    "sum": np.sum,
    "reduce_prod": np.prod,
    "reduce_max": np.max,
    "reduce_min": np.min,
}


def layouts(op, rng):
    if op != "reduce_prod":
        # The last two are long enough to be done in steps.
        yield from [([1, 7, 7, 24], [1, 2]), ([2, 300], [-1]), ([2, 4100, 3], [1]), ([70000], [0])]
    yield from [([2, 3, 2, 3, 2], [0, 2, 4]), ([2, 2, 3, 2, 3, 2], [0, 2, 4])]
    yield from [([3, 4, 5, 2], [3, 1, 1]), ([2, 2, 3, 3], [2, 1])]
    for rank in (1, 2, 3, 4, 4, 5):
        shape = (
            rng.integers(1, 3, rank).tolist() if op == "reduce_prod" else tm.random_shape(rng, rank)
        )
        yield shape, [axis for axis in range(rank) if tm.coin(rng)]


def reduction_cases(op, rng):
    is_extreme = op in ("reduce_max", "reduce_min")
    for shape, axes in layouts(op, rng):
        for dtype in (*REAL, tm.pick(rng, WIDE), *["BOOL"] * is_extreme):
            spec = tm.encoding(rng, dtype, 0.02, 0.1)
            output = spec if is_extreme or tm.coin(rng) else tm.encoding(rng, dtype, 0.02, 1)
            source = tm.filled(rng, spec, shape)
            if dtype in WIDE and not is_extreme:
                source["data"] = source["data"] % 7 - 2
            elif dtype == "BOOL":
                source["data"] = (rng.random(shape) < 0.1) ^ (op == "reduce_min")
            elif dtype == "F32" and op == "sum":  # no sum cancels, so each has a relative error
                source["data"] = abs(source["data"])
            elif dtype in BYTES and op == "reduce_prod":  # factors near 1
                source = tm.given(
                    {"dtype": dtype, "scale": 1 / 50, "zero_point": 3}, rng.integers(40, 66, shape)
                )
            case = tm.make_case(op, source, output, axes=axes, keep_dims=tm.coin(rng))
            yield tm.inexact(case) | {"large": math.prod(shape) > 5000}


def quantized_product(factors, real):
    mantissa, exponent = tm.split(real)
    short = min((mantissa + 2**15) >> 16, 2**15 - 1)

    def scale(x):
        return (x * short + 2 ** (14 - exponent)) >> 15 - exponent

    return scale(functools.reduce(lambda total, factor: scale(total * factor), factors))


def reduction(case):
    op = case["op"]
    source, output, params = tm.ports(case)
    axes = tuple(sorted({axis % len(source["shape"]) for axis in params["axes"]}))
    count = math.prod(source["shape"][axis] for axis in axes)
    reduce = functools.partial(REDUCTIONS[op], axis=axes, keepdims=params["keep_dims"])
    divisor, data = count if op == "mean" else 1, source["data"]
    if op in ("reduce_max", "reduce_min"):
        return {"output": np.asarray(reduce(data))}
    if source["dtype"] == "F32":
        return tm.finish(reduce(data.astype(np.float64)) / divisor, output)
    total = reduce(tm.centred(source))
    if source["dtype"] in WIDE:
        return {"output": np.asarray(np.sign(total) * (abs(total) // divisor)).astype(data.dtype)}
    if op == "reduce_prod":
        factors = np.moveaxis(tm.centred(source), axes, range(len(axes))).reshape(
            count, *np.shape(total)
        )
        return tm.finish(
            quantized_product(factors, source["scale"] / output["scale"] ** (1 / count)), output
        )
    mantissa, exponent = tm.split(float(tm.scale_of(source)) / float(tm.scale_of(output)))
    shift = min(divisor.bit_length() - 1, 31 + exponent)
    return tm.finish(tm.multiply(total, (mantissa << shift) // divisor, exponent - shift), output)


OPERATORS = {op: (functools.partial(reduction_cases, op), reduction) for op in REDUCTIONS}

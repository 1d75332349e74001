"""Random tensors, and TensorFlow Lite's fixed-point steps, for the references."""

import math

import numpy as np

import armcld

F32 = np.float32
BYTES = ("QASYMM8", "QASYMM8_SIGNED")
REAL = (*BYTES, "F32")
WIDE = ("S32", "S64")
MOVABLE = (*REAL, "F16", "U8", "S8", "U16", "S16", "U32", "S32", "S64", "QSYMM16", "QASYMM16")
ACTIVATIONS = {"none": (-np.inf, np.inf), "relu": (0, np.inf), "relu1": (-1, 1), "relu6": (0, 6)}
FLOAT_TOLERANCE = {"output": {"abs": 1e-5, "rel": 1e-5}}


def storage(dtype):
    return armcld.Tensor(dtype).storage


def pick(rng, choices):
    choices = list(choices)
    return choices[rng.integers(len(choices))]


def coin(rng):
    return bool(rng.integers(2))


def random_shape(rng, rank, most=5):
    """The last axis often fills a vector, or just fails to."""
    shape = rng.integers(1, most + 1, rank).tolist()
    if rank and coin(rng):
        shape[-1] = pick(rng, (7, 8, 9, 16, 20, 32))
    return shape


def encoding(rng, dtype, low=0.005, high=0.2):
    spec = {"dtype": dtype}
    if dtype.startswith("Q"):
        spec["scale"] = float(F32(np.exp(rng.uniform(np.log(low), np.log(high)))))
        # Powers of two make ties common.
        if rng.integers(4) == 0:
            spec["scale"] = 2.0 ** round(math.log2(spec["scale"]))
    if dtype.startswith("QASYMM"):
        limits = np.iinfo(storage(dtype))
        spec["zero_point"] = int(rng.integers(limits.min, limits.max + 1))
    return spec


def filled(rng, spec, shape):
    kind = storage(spec["dtype"])
    if kind.kind == "f":
        data = rng.normal(0, 3, shape)
    elif kind.kind == "b":
        data = rng.integers(2, size=shape)
    else:
        data = rng.integers(np.iinfo(kind).min, np.iinfo(kind).max, shape, endpoint=True)
    return given(spec, data)


def given(spec, values):
    data = np.asarray(values).astype(storage(spec["dtype"]))
    return {**spec, "shape": list(data.shape), "data": data}


def make_case(op, inputs, output, **params):
    if "dtype" in inputs:
        inputs = {"input": inputs}
    return {"op": op, "params": params, "inputs": inputs, "outputs": {"output": output}}


def inexact(case):
    """Float arithmetic may differ in its last bits."""
    if case["outputs"]["output"]["dtype"] == "F32":
        case["tolerance"] = FLOAT_TOLERANCE
    return case


def ports(case):
    return case["inputs"]["input"], case["outputs"]["output"], case["params"]


def scale_of(spec):
    return F32(spec.get("scale", 1))


def centred(spec):
    return spec["data"].astype(np.int64) - spec.get("zero_point", 0)


def away(x):
    x = np.asarray(x, np.float64)
    return np.trunc(x + np.copysign(0.5, x))


def split(real):
    """real = mantissa * 2^(exponent - 31)"""
    fraction, exponent = math.frexp(float(real))
    mantissa = int(away(fraction * 2**31))
    return (mantissa // 2, exponent + 1) if mantissa == 2**31 else (mantissa, exponent)


def doubling_high(a, b):
    return (np.asarray(a, np.int64) * b + 2**30) // 2**31


def divide_by_power(x, exponent):
    return away(np.asarray(x) / 2.0**exponent).astype(np.int64)


def multiply(x, mantissa, exponent):
    shifted = np.clip(x * 2 ** max(exponent, 0), -(2**31), 2**31 - 1)
    return divide_by_power(doubling_high(shifted, mantissa), max(-exponent, 0))


def rescale(x, real):
    return multiply(x, *split(real))


def fixed_reciprocal(denominator):
    """From [1, 2) with 31 fraction bits."""
    high, half = doubling_high, denominator // 2
    x = 1515870810 + high(half, -1010580540)
    for _ in range(3):
        x = x + 4 * high(x, 2**29 - high(half, x))
    return np.minimum(2 * x, 2**31 - 1)


def finish(values, output, params=None):
    """Applies the activation, and to a quantized output the zero point and saturation."""
    params = params or {}
    bounds = np.array(ACTIVATIONS[params.get("activation", "none")], F32)
    bounds = np.clip(bounds, *np.array(params.get("clamp", (-np.inf, np.inf)), F32))
    kind = storage(output["dtype"])
    if kind.kind != "f":
        values = np.clip(values, *away(bounds / scale_of(output))) + output.get("zero_point", 0)
        bounds = np.iinfo(kind).min, np.iinfo(kind).max
    return {"output": np.asarray(np.clip(values, *bounds)).astype(kind)}


def random_activation(rng):
    if rng.integers(6) == 0:
        return {"activation": pick(rng, ACTIVATIONS), "clamp": [-0.75, 2.5]}
    return {"activation": pick(rng, ("none", "none", *ACTIVATIONS))}

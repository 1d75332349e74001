"""Convolutions, matrix products and output stages, in Python's unbounded integers."""

import math

import numpy as np

from .tensor_math import ACTIVATIONS, split, storage

U8, S8, PER_CHANNEL = "QASYMM8", "QASYMM8_SIGNED", "QSYMM8_PER_CHANNEL"
f32 = np.float32


def centred(tensor):
    """Exact in binary64: no sum here passes 2^53."""
    return tensor["data"].astype(np.float64) - tensor.get("zero_point", 0)


def divide_away(values, divisors):
    return np.where(values < 0, -1, 1) * ((2 * abs(values) + divisors) // (2 * divisors))


def real_bounds(params):
    low, high = ACTIVATIONS[params.get("activation", "none")]
    clamp = params.get("clamp", (-math.inf, math.inf))
    return np.clip([low, high], *clamp).astype(f32)


def real_multipliers(case, source, weights):
    x, y = f32(source["scale"]), f32(case["outputs"]["output"]["scale"])
    w = np.atleast_1d(f32(weights["scale"] if weights else 1))
    if case["params"].get("multiplier_precision", "binary32") == "binary32":
        return x * w / y
    all_uint8 = weights and source["dtype"] == weights["dtype"] == U8
    wide = not all_uint8 if "conv2d" in case["op"] else len(w) > 1
    return (float(x) * w.astype(float) if wide else (x * w).astype(float)) / float(y)


def big(values):
    return np.array([int(value) for value in np.atleast_1d(values)], dtype=object)


def scale_sums(case, sums, source, weights):
    params, output = case["params"], case["outputs"]["output"]
    stage = params.get("output_stage", "none" if output["dtype"] == "S32" else "fixed_point")
    offset = params.get("result_offset", 0)
    if stage == "none":
        return sums
    if stage == "integer_scale":
        product, unit = (sums + offset) * big(params["multiplier"]), 2 ** big(params["shift"])
        return product // unit if params.get("rounding") == "floor" else divide_away(product, unit)
    offset += output.get("zero_point", 0)
    if stage == "float_half_even":
        real = real_multipliers(case, source, weights).astype(f32)
        return np.rint(sums.astype(np.int64).astype(f32) * real).astype(float) + offset
    if "multiplier" in params:
        multiplier, shift = params["multiplier"], params["shift"]
    else:
        reals = real_multipliers(case, source, weights)
        multiplier, exponent = zip(*map(split, reals), strict=True)
        shift = np.negative(exponent)
    shifted = np.clip(sums * 2 ** big(np.maximum(np.negative(shift), 0)), -(2**31), 2**31 - 1)
    high = (shifted * big(multiplier) + 2**30) // 2**31
    return divide_away(high, 2 ** big(np.maximum(shift, 0))) + offset


def finish(case, sums, source, weights):
    """Bias, output stage and clamps. Channels are the last axis."""
    params, output = case["params"], case["outputs"]["output"]
    kind = storage(output["dtype"])
    if "bias" in case["inputs"]:
        sums = sums + centred(case["inputs"]["bias"])
    if output["dtype"] in ("F32", "F16"):
        return np.clip(sums, *real_bounds(params)).astype(kind)
    values = scale_sums(case, sums.astype(np.int64).astype(object), source, weights)
    bounds = (real_bounds(params) / f32(output.get("scale", 1))).astype(float)
    bounds = np.copysign(np.floor(abs(bounds) + 0.5), bounds) + output.get("zero_point", 0)
    values = np.clip(values.astype(float), *bounds)
    values = np.clip(values, params.get("min", -math.inf), params.get("max", math.inf))
    return np.clip(values, np.iinfo(kind).min, np.iinfo(kind).max).astype(kind)


def taps(case):
    """Yields (ky, kx, the NHWC input under that tap at every output pixel)."""
    params, x = case["params"], centred(case["inputs"]["input"])
    if params.get("layout") == "NCHW":
        x = x.transpose(0, 2, 3, 1)
    size = case["inputs"]["weights"]["data"].shape[1:3]
    stride, dilation = params.get("stride", (1, 1)), params.get("dilation", (1, 1))
    extent = [(k - 1) * d + 1 for k, d in zip(size, dilation, strict=True)]
    pads = np.reshape(params.get("padding", (0, 0, 0, 0)), (2, 2))
    if params.get("padding_mode") == "same":
        for axis, n in enumerate(x.shape[1:3]):
            total = max(extent[axis] - (n % stride[axis] or stride[axis]), 0)
            pads[axis] = total // 2, total - total // 2
    x = np.pad(x, [(0, 0), *pads, (0, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(x, extent, (1, 2))
    windows = windows[:, :: stride[0], :: stride[1]]
    for ky, kx in np.ndindex(*size):
        yield ky, kx, windows[..., ky * dilation[0], kx * dilation[1]]


def finish_image(case, sums):
    y = finish(case, sums, case["inputs"]["input"], case["inputs"]["weights"])
    return {"output": y.transpose(0, 3, 1, 2) if case["params"].get("layout") == "NCHW" else y}


def depthwise_conv2d(case):
    w = centred(case["inputs"]["weights"])[0]
    sums = sum(x.repeat(w.shape[2] // x.shape[3], 3) * w[ky, kx] for ky, kx, x in taps(case))
    return finish_image(case, sums)


def conv2d(case):
    w, sums = centred(case["inputs"]["weights"]), 0
    for ky, kx, x in taps(case):
        groups = x.shape[3] // w.shape[3]
        pairs = zip(np.split(x, groups, 3), np.split(w[:, ky, kx], groups), strict=True)
        sums = sums + np.concatenate([part @ filters.T for part, filters in pairs], 3)
    return finish_image(case, sums)


def fully_connected(case):
    x, w = case["inputs"]["input"], case["inputs"]["weights"]
    sums = centred(x).reshape(-1, w["data"].shape[1]) @ centred(w).T
    return {"output": finish(case, sums, x, w)}


def gemm_lowp(case):
    a, b = case["inputs"]["a"], case["inputs"]["b"]
    return {"output": finish(case, centred(a) @ centred(b), a, b)}


def transpose_conv2d(case):
    """Each input pixel adds a copy of the kernel to the output."""
    source, weights, params = case["inputs"]["input"], case["inputs"]["weights"], case["params"]
    x, w = centred(source), centred(weights)
    (down, across), (top, left), (height, width) = (
        params["stride"],
        params["padding"],
        params["output_size"],
    )
    room = (
        height + top + x.shape[1] * down + w.shape[1],
        width + left + x.shape[2] * across + w.shape[2],
    )
    sums = np.zeros((len(x), *room, len(w)))
    for ky, kx in np.ndindex(*w.shape[1:3]):
        sums[:, ky::down, kx::across][:, : x.shape[1], : x.shape[2]] += x @ w[:, ky, kx].T
    return {
        "output": finish(case, sums[:, top : top + height, left : left + width], source, weights)
    }


def batch_matmul(case):
    a, b = case["inputs"]["a"], case["inputs"]["b"]
    x, y = (
        centred(spec).swapaxes(-1, -2) if case["params"].get(f"transpose_{role}") else centred(spec)
        for role, spec in (("a", a), ("b", b))
    )
    return {"output": finish(case, x @ y, a, b)}


def quantize_down(case):
    x = case["inputs"]["input"]
    return {"output": finish(case, centred(x), x, None)}

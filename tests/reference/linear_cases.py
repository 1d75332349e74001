"""Random cases for the convolutions and products.

Each listed form pins what selects a program (types, stage, alignment); the rest is random, so a
new seed needs few new programs.
"""

import numpy as np

from . import linear
from .linear import PER_CHANNEL, S8, U8
from .tensor_math import ACTIVATIONS, pick, storage

# Stages that take the kernels' 64-bit path.
WIDE_STAGES = (
    "none",
    "float_half_even",
    "integer_scale",
    "floor",
    "qsymm16",
    "run_bias",
    "huge_bias",
    "saturating_shift",
)
TOLERANCES = {"F32": {"abs": 1e-5, "rel": 1e-5}, "F16": {"abs": 1e-4, "rel": 2**-10}}


def between(rng, low, high):
    return int(rng.integers(low, high + 1))


def tensor(rng, dtype, shape, axis=0, extreme=False):
    spec = {"dtype": dtype, "shape": list(shape)}
    if dtype in TOLERANCES:
        return spec | {"data": rng.uniform(-1, 1, shape).astype(storage(dtype))}
    limits = np.iinfo(storage(dtype))
    ends = [limits.min, limits.max]
    data = rng.choice(ends, shape) if extreme else rng.integers(ends[0], ends[1] + 1, shape)
    spec["data"] = data.astype(storage(dtype))
    if dtype == PER_CHANNEL:
        return spec | {"axis": axis, "scale": rng.uniform(0.01, 0.03, shape[axis]).tolist()}
    zero_point = pick(rng, ends) if extreme else limits.min + between(rng, 100, 127)
    return spec | {"scale": rng.uniform(0.01, 0.03), "zero_point": int(zero_point)}


def output_stage(rng, stage, dtype, channels, unit, spread):
    """Parameters and an output that keep sums of about `spread`, worth `unit` each, in range."""
    low = np.iinfo(storage(dtype)).min
    output = {
        "dtype": dtype,
        "scale": unit * spread / 40,
        "zero_point": low + between(rng, 60, 190),
    }
    params = {"multiplier_precision": pick(rng, ["binary32", "tflite"])}
    count = pick(rng, [1, channels])
    shift = int(np.log2(spread / 40))
    if stage == "none":
        return {"output_stage": "none"}, {"dtype": "S32"}
    if stage in ("integer_scale", "floor"):
        params = {
            "output_stage": "integer_scale",
            "rounding": "floor" if stage == "floor" else "nearest",
            "result_offset": between(rng, -3000, 3000),
            "multiplier": rng.integers(-(2**31), 2**31, count).tolist(),
            "shift": [shift + 31],
        }
        return params, {"dtype": dtype}
    if stage == "float_half_even":
        params["output_stage"] = stage
    elif stage == "qsymm16":
        output = {"dtype": "QSYMM16", "scale": output["scale"] / 200}
    elif stage == "ties":
        # Halving and then shifting a little meets a tie, of either sign, every few sums.
        params |= {"multiplier": [2**30], "shift": rng.integers(1, 4, count).tolist()}
    elif stage in ("explicit", "left_shift", "saturating_shift"):
        shifts = {"explicit": (shift, shift + 1), "left_shift": (-3, 1)}.get(stage, (-31, -9))
        size = 31 if stage == "explicit" else max(30 - shift - (stage != "left_shift") * 99, 8)
        params |= {
            "multiplier": rng.integers(0, 2**size, count).tolist(),
            "shift": rng.integers(*shifts, count).tolist(),
            "result_offset": between(rng, -20, 20),
        }
    if rng.random() < 0.3:
        params["activation"] = pick(rng, list(ACTIVATIONS))
    elif rng.random() < 0.3:
        params["clamp"] = [-50.2 * output["scale"], 31.7 * output["scale"]]
    elif rng.random() < 0.3:
        params |= {"min": low + between(rng, 0, 90), "max": low + between(rng, 160, 255)}
    return params, output


def complete(rng, inputs, channels, depth, stage, params=None):
    """Adds a bias, the output and its stage to the two operands."""
    (_, source), (role, weights) = inputs.items()
    case = {"inputs": inputs, "constant": [role] if rng.random() < 0.7 else []}
    if source["dtype"] in TOLERANCES:
        bounds = pick(rng, [{"clamp": [-0.3, 0.8]}, *({"activation": a} for a in ACTIVATIONS)])
        if rng.random() < 0.8:
            inputs["bias"] = tensor(rng, source["dtype"], [channels])
        return case | {
            "params": (params or {}) | bounds,
            "outputs": {"output": {"dtype": source["dtype"]}},
            "tolerance": {"output": TOLERANCES[source["dtype"]]},
        }
    spread = 5500 * depth**0.5
    if stage == "ties":
        spread = 100
        for operand, reach in ((source, 3), (weights, 2)):
            near = rng.integers(-reach, reach + 1, operand["shape"]) + operand.get("zero_point", 0)
            operand["data"] = near.astype(operand["data"].dtype)
    if stage in ("run_bias", "huge_bias") or rng.random() < 0.8:
        bias = rng.normal(0, spread, channels)
        if stage == "huge_bias":
            bias[::2] = rng.choice([-(2**31), 2**31 - 1], len(bias[::2]))
        inputs["bias"] = {"dtype": "S32", "shape": [channels], "data": bias.astype(np.int32)}
        case["constant"] += ["bias"] * (stage != "run_bias")
    unit = source["scale"] * float(np.mean(weights["scale"]))
    stage_params, output = output_stage(rng, stage, source["dtype"], channels, unit, spread)
    return case | {"params": (params or {}) | stage_params, "outputs": {"output": output}}


def image(rng, dtype, channels, size, stride, dilation, more):
    layout, side = more.get("layout", "NHWC"), more.get("side")
    params = {"layout": layout, "stride": stride, "dilation": dilation}
    mode = more.get("mode") or pick(rng, ["explicit", "explicit", "same", "valid"])
    if size == (1, 1) and stride == (1, 1):
        mode = "same"
    pads = rng.integers(0, 4, 4).tolist() if mode == "explicit" else [0] * 4
    params |= {"padding": pads} if mode == "explicit" else {"padding_mode": mode}
    sides = [
        side or max((k - 1) * d + 1 - sum(pads[2 * axis : 2 * axis + 2]), 1) + between(rng, 1, 7)
        for axis, (k, d) in enumerate(zip(size, dilation, strict=True))
    ]
    batch = 4 if side else between(rng, 1, 2)
    shape = [batch, *sides, channels] if layout == "NHWC" else [batch, channels, *sides]
    return tensor(rng, dtype, shape, extreme=more.get("extreme", False)), params


def depthwise_cases(rng):
    def make(types, channels, size, stride, stage="fixed_point", dilation=(1, 1), **more):
        outputs, extreme = channels * more.get("multiplier", 1), more.get("extreme", False)
        x, params = image(rng, types[0], channels, size, stride, dilation, more)
        weights = tensor(rng, types[1], [1, *size, outputs], 3, extreme)
        params["depth_multiplier"] = outputs // channels
        inputs = {"input": x, "weights": weights}
        return complete(rng, inputs, outputs, size[0] * size[1], stage, params) | {
            "large": more.get("side", 0) > 8
        }

    for stride in ((1, 1), (2, 2)):
        for channels in (8, 20):
            yield make((U8, U8), channels, (3, 3), stride)
            yield make((S8, PER_CHANNEL), channels, (3, 3), stride)
        yield make((U8, U8), 20, (3, 3), stride, extreme=True)
        yield make((U8, PER_CHANNEL), 16, (3, 3), stride, layout="NCHW")
        yield make((S8, S8), 24, (3, 3), stride, "ties")
        yield make((U8, PER_CHANNEL), 144, (3, 3), stride, side=between(rng, 56, 60))
        yield make(("F32", "F32"), 11, (3, 3), stride)
    for channels in (1, 3, 13, 37):
        yield make((S8, S8), channels, (3, 3), (1, 1), "left_shift")
    for dilation in ((2, 2), (1, 3), (4, 2), (12, 12)):
        yield make((U8, U8), 16, (3, 3), (1, 1), dilation=dilation)
    for stage in WIDE_STAGES:
        yield make((U8, U8), between(rng, 1, 40), (3, 3), (1, 1), stage)
    for types in [(U8, U8), (S8, PER_CHANNEL), ("F32", "F32"), ("F16", "F16")] * 3:
        size, stride, dilation = (tuple(rng.integers(1, n, 2).tolist()) for n in (6, 5, 4))
        more = {"multiplier": between(rng, 1, 4), "layout": pick(rng, ["NHWC", "NCHW"])}
        yield make(types, between(rng, 1, 11), size, stride, "explicit", dilation, **more)
    yield make((U8, U8), 16, (5, 5), (1, 1), dilation=(1, 2))
    yield make((S8, PER_CHANNEL), 20, (5, 5), (2, 2))
    yield make((U8, U8), 20, (3, 3), (1, 1), dilation=(2, 2), side=between(rng, 65, 70))
    yield make((U8, U8), 8, (3, 3), (2, 2), dilation=(2, 2))
    yield make(("F16", "F16"), 9, (3, 3), (1, 1))
    # On both sides of a whole vector of input channels, and of output channels.
    for channels, multiplier, size, stride in (
        (3, 5, 3, 1),
        (4, 7, 5, 2),
        (16, 6, 3, 2),
        (19, 3, 5, 1),
        (37, 2, 3, 1),
    ):
        types = pick(rng, [(U8, U8), (S8, PER_CHANNEL), (S8, S8)])
        yield make(types, channels, (size, size), (stride, stride), multiplier=multiplier)
    for channels, size, stride, more in (
        (3, 5, 1, {}),
        (24, 5, 2, {}),
        (37, 3, 1, {"dilation": (2, 3)}),
        (16, 5, 1, {"side": 35}),
    ):
        yield make(("F32", "F32"), channels, (size, size), (stride, stride), **more)
    for size, stride in ((3, 1), (3, 2), (5, 1), (5, 2)):
        window = (size, size), (stride, stride)
        yield make((S8, PER_CHANNEL), 19, *window, layout="NCHW")
        yield make((U8, U8), 3, *window, layout="NCHW", side=8, mode="same")
    yield make((U8, U8), 5, (3, 3), (1, 1), "none", layout="NCHW")
    yield make((U8, U8), 70, (3, 3), (1, 1), layout="NCHW", side=36, mode="same")
    yield make((U8, U8), 37, (3, 3), (1, 1), side=31)
    # Planes of which a work-group holds many, a few, one and none.
    for channels, side, stride in ((37, 7, 1), (21, 14, 2), (3, 57, 1), (2, 64, 1), (2, 65, 2)):
        yield make((S8, PER_CHANNEL), channels, (3, 3), (stride, stride), layout="NCHW", side=side)


def conv_cases(rng):
    def make(types, channels, outputs, size, stride, stage="fixed_point", dilation=(1, 1), **more):
        groups, extreme = more.get("groups", 1), more.get("extreme", False)
        x, params = image(rng, types[0], channels * groups, size, stride, dilation, more)
        weights = tensor(rng, types[1], [outputs * groups, *size, channels], 0, extreme)
        depth, inputs = size[0] * size[1] * channels, {"input": x, "weights": weights}
        return complete(rng, inputs, outputs * groups, depth, stage, params) | {
            "large": more.get("side", 0) > 8
        }

    for layout in ("NHWC", "NCHW"):
        yield make((U8, U8), 3, 8, (3, 3), (2, 2), layout=layout)
        yield make((S8, PER_CHANNEL), 16, 24, (1, 1), (1, 1), layout=layout)
        yield make((U8, PER_CHANNEL), 16, 8, (2, 3), (1, 2), dilation=(2, 1), layout=layout)
        for dtype in ("F32", "F16"):
            yield make((dtype, dtype), 3, 10, (3, 2), (2, 1), dilation=(1, 2), layout=layout)
    # Transposes of more than one square, with ragged edges.
    for dtype in (U8, "F16", "F32"):
        yield make((dtype, dtype), 37, 18, (1, 1), (1, 1), layout="NCHW", side=7)
        yield make((dtype, dtype), 3, 5, (1, 1), (1, 1), layout="NCHW", side=6)
    yield make((U8, U8), 1, 16, (5, 4), (3, 1), extreme=True)
    yield make((S8, S8), 5, 8, (3, 3), (1, 1), "ties", groups=3)
    yield make((S8, PER_CHANNEL), 16, 8, (1, 1), (1, 1), groups=2)
    yield make((S8, PER_CHANNEL), 32, 8, (1, 1), (2, 2))
    yield make((S8, PER_CHANNEL), 32, 8, (3, 3), (1, 1))
    yield make((U8, S8), 8, 5, (3, 3), (1, 1), "left_shift", dilation=(1, 3))
    yield make(("F32", "F32"), 2, 5, (3, 3), (1, 1), groups=2)
    yield make(("F32", "F32"), 20, 33, (1, 1), (1, 1))
    yield make(("F32", "F32"), 3, 17, (1, 1), (1, 1), groups=3)
    yield make(("F32", "F32"), 9, 70, (3, 3), (2, 2), side=19)
    for stage in WIDE_STAGES:
        yield make((U8, U8), 4, between(rng, 1, 9), (2, 2), (1, 1), stage)
    yield make((U8, U8), 3, 32, (3, 3), (1, 1), side=97)
    yield make((U8, U8), 48, 72, (3, 3), (1, 1), side=41)
    yield make(("F16", "F16"), 24, 21, (3, 3), (1, 2))
    # Several of these rows fill one vector.
    for outputs in (1, 2, 4, 8):
        yield make((S8, PER_CHANNEL), 8, outputs, (3, 3), (1, 1), mode="same", side=6)


def fully_connected_cases(rng):
    def make(types, leading, depth, outputs, stage="fixed_point"):
        inputs = {
            "input": tensor(rng, types[0], [*leading, depth]),
            "weights": tensor(rng, types[1], [outputs, depth]),
        }
        return complete(rng, inputs, outputs, depth, stage)

    yield make((S8, PER_CHANNEL), [1], 16 * between(rng, 30, 40), 40)
    yield make((U8, U8), [], 2 * between(rng, 1, 200) + 1, 33)
    yield make((S8, PER_CHANNEL), [2, 3], 64, 16)
    yield make((U8, U8), [5], 7, 3)
    yield make((U8, U8), [0], 7, 3)
    # On both sides of the longest rows that x86 holds whole.
    for types, depth in (((U8, U8), 12288), ((S8, S8), 12289), (("F32", "F32"), 3072)):
        case = make(types, [11], depth, 19)
        if types[0] == "F32":  # in steps that such a long sum never has to round
            for operand in case["inputs"].values():
                operand["data"] = np.round(operand["data"] * 8) / np.float32(32)
        yield case | {"large": True}
    for dtype in ("F32", "F16"):
        yield make((dtype, dtype), [between(rng, 1, 11)], between(rng, 1, 40), between(rng, 1, 20))


def gemm_cases(rng):
    def make(types, rows, depth, columns, stage="fixed_point", batches=((), ()), extreme=False):
        inputs = {
            "a": tensor(rng, types[0], [*batches[0], rows, depth], extreme=extreme),
            "b": tensor(rng, types[1], [*batches[1], depth, columns], len(batches[1]) + 1, extreme),
        }
        return complete(rng, inputs, columns, depth, stage) | {
            "large": rows * depth * columns > 2**17
        }

    for types in ((U8, U8), (S8, S8), (U8, S8), (S8, U8), (U8, PER_CHANNEL)):
        yield make(types, between(rng, 2, 40), 16 * between(rng, 1, 5), 8 * between(rng, 1, 5))
        yield make(types, between(rng, 2, 9), 48, 8, extreme=True)
    for batches in (([3], [3]), ([2], []), ([2], [1])):
        yield make((S8, PER_CHANNEL), between(rng, 2, 9), 32, 16, batches=batches)
        yield make(
            (U8, U8), 1, 2 * between(rng, 0, 30) + 1, 2 * between(rng, 0, 20) + 1, batches=batches
        )
    yield make((U8, U8), 37, 24, 40, "ties")
    yield make((S8, S8), 7, 20, 8, "explicit")
    yield make((S8, S8), 7, 301, 19, "left_shift")
    for stage in WIDE_STAGES:
        yield make((U8, U8), between(rng, 2, 9), 32, between(rng, 1, 37), stage)
    yield make((U8, U8), 2, 33008, 3, "none", extreme=True)
    yield make((U8, U8), 19, 592, 40)
    yield make((U8, U8), 70, 523, 259)
    yield make((S8, S8), 1100, 48, 520)
    yield make((S8, PER_CHANNEL), 30011, 24, 40)
    yield make((S8, PER_CHANNEL), 70001, 23, 45)
    yield make((U8, U8), 17011, 272, 200, "none")


def quantize_down_cases(rng):
    for stage in (*WIDE_STAGES, "fixed_point", "explicit", "left_shift", "ties") * 2:
        shape = rng.integers(1, 10, between(rng, 1, 3)).tolist()
        spread = 100 if stage == "ties" else 1e5
        sums = rng.normal(0, spread, shape).astype(np.int32)
        sums.flat[::7] = rng.choice([-(2**31), 2**31 - 1], len(sums.flat[::7]))
        bias = rng.normal(0, spread, shape[-1]).astype(np.int32)
        params, output = output_stage(rng, stage, pick(rng, [U8, S8]), shape[-1], 1e-4, spread)
        inputs = {"input": {"dtype": "S32", "shape": shape, "scale": 1e-4, "data": sums}}
        if rng.random() < 0.7:
            inputs["bias"] = {"dtype": "S32", "shape": shape[-1:], "data": bias}
        yield {"inputs": inputs, "params": params, "outputs": {"output": output}}


OPERATORS = {
    "depthwise_conv2d": (depthwise_cases, linear.depthwise_conv2d),
    "conv2d": (conv_cases, linear.conv2d),
    "fully_connected": (fully_connected_cases, linear.fully_connected),
    "gemm_lowp": (gemm_cases, linear.gemm_lowp),
    "quantize_down": (quantize_down_cases, linear.quantize_down),
}

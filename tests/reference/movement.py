"""Operators that rearrange or resample elements."""

import functools
import itertools

import numpy as np

from . import tensor_math as tm
from .tensor_math import BYTES, F32, MOVABLE, REAL


def sources(rng, ranks, dtypes=MOVABLE + REAL * 4):
    for number, dtype in enumerate(dtypes):
        spec = tm.encoding(rng, dtype)
        rank = ranks[number % len(ranks)]
        yield tm.filled(rng, spec, tm.random_shape(rng, rank, 6 if rank < 5 else 3)), spec


def slice_cases(rng):
    for source, output in sources(rng, (1, 2, 3, 4), MOVABLE * 3 + REAL * 6):
        shape = source["shape"]
        strides = [tm.pick(rng, (1, 1, 1, 1, 2, 3, -1, -2)) for _ in shape]
        bounds = [
            sorted(rng.integers(-1, size + 2, 2).tolist(), reverse=stride < 0)
            for size, stride in zip(shape, strides, strict=True)
        ]
        begin, end = (list(side) for side in zip(*bounds, strict=True))
        masks = {"begin_mask": 0, "end_mask": 0, "shrink_axis_mask": 0}
        for axis, size in enumerate(shape):
            if rng.integers(6) == 0:
                masks["shrink_axis_mask"] |= 1 << axis
                begin[axis], strides[axis] = int(rng.integers(-size, size)), 1
                continue
            masks["begin_mask"] |= (rng.random() < 0.6) << axis
            masks["end_mask"] |= (rng.random() < 0.6) << axis
            begin[axis] -= size * (begin[axis] < size and tm.coin(rng))
        yield tm.make_case(
            "strided_slice", source, output, begin=begin, end=end, strides=strides, **masks
        )
    source = tm.filled(rng, {"dtype": "S16"}, [3, 700])
    huge = {"begin": [2**62, -(2**63)], "end": [-(2**63), 2**63 - 1], "strides": [-(2**63), 2]}
    yield tm.make_case("strided_slice", source, {"dtype": "S16"}, **huge) | {"beyond_tflite": True}


def strided_slice(case):
    source, _, params = tm.ports(case)
    index = []
    for axis, stride in enumerate(params["strides"]):
        begin, end = (
            None if params.get(f"{side}_mask", 0) >> axis & 1 else params[side][axis]
            for side in ("begin", "end")
        )
        is_shrunk = params.get("shrink_axis_mask", 0) >> axis & 1
        index.append(begin if is_shrunk else slice(begin, end, stride))
    return {"output": source["data"][tuple(index)]}


def reshape_cases(rng):
    for source, output in sources(rng, range(6), MOVABLE):
        shape = rng.permutation([*source["shape"], 1]).tolist()
        if tm.coin(rng):
            shape[-2:] = [-1]
        yield tm.make_case("reshape", source, output, shape=shape)


def reshape(case):
    source, _, params = tm.ports(case)
    return {"output": source["data"].reshape(params["shape"])}


def squeeze_cases(rng):
    for dtype in MOVABLE:
        spec = tm.encoding(rng, dtype)
        shape = [tm.pick(rng, (1, 1, 2, 3)) for _ in range(rng.integers(1, 6))]
        axes = [
            axis - len(shape) * tm.coin(rng)
            for axis, size in enumerate(shape)
            if size == 1 and tm.coin(rng)
        ]
        yield tm.make_case("squeeze", tm.filled(rng, spec, shape), spec, axes=axes)


def squeeze(case):
    source, _, params = tm.ports(case)
    return {"output": np.squeeze(source["data"], tuple(params["axes"]) or None)}


def concatenation_cases(rng):
    for number, dtype in enumerate(MOVABLE + REAL * 6):
        output = tm.encoding(rng, dtype)
        shape = tm.random_shape(rng, 1 + number % 5, most=3)
        axis = int(rng.integers(-len(shape), len(shape)))
        step = tm.pick(rng, (1, 1, 4, 16, 100))
        rescales = dtype in BYTES and tm.coin(rng)
        inputs = []
        for _ in range(tm.pick(rng, (1, 2, 2, 3, 8, 9, 18)) if step < 16 else 2):
            shape[axis] = step * tm.pick(rng, (1, 1, 2, 2, 3, 3, 0))
            spec = tm.encoding(rng, dtype) if rescales and tm.coin(rng) else output
            inputs.append(tm.filled(rng, spec, shape))
        case = tm.make_case("concatenation", {"inputs": inputs}, output, axis=axis)
        yield case | {"beyond_tflite": rescales and dtype == "QASYMM8_SIGNED"}


def concatenation(case):
    output = case["outputs"]["output"]

    def converted(source):
        if all(source[key] == value for key, value in output.items() if key != "shape"):
            return source["data"]
        scale = tm.scale_of(source) * (F32(1) / tm.scale_of(output))
        real = source["data"].astype(F32) * scale + F32(-source["zero_point"]) * scale
        return tm.finish(tm.away(real), output)["output"]

    parts = [converted(source) for source in case["inputs"]["inputs"]]
    return {"output": np.concatenate(parts, case["params"]["axis"])}


def pad_cases(rng):
    for source, output in sources(rng, range(1, 7)):
        most = 4 if len(source["shape"]) < 5 else 1
        padding = [tm.pick(rng, (0, 0, 1, most)) for _ in source["shape"] * 2]
        case = tm.make_case("pad", source, output, padding=padding)
        yield case | {"beyond_tflite": len(source["shape"]) > 5}
    output = tm.encoding(rng, "QASYMM8")
    for shape in ([2, 0], [0, 3], [2, 701]):
        case = tm.make_case("pad", tm.filled(rng, output, shape), output, padding=[1, 0, 300, 2])
        yield case | {"beyond_tflite": 0 in shape}
    for source, output in sources(rng, range(1, 5)):
        padding = [tm.pick(rng, (0, 1, 3)) for _ in source["shape"] * 2]
        inputs = {"input": source, "value": tm.filled(rng, output, [])}
        yield tm.make_case("pad", inputs, output, padding=padding) | {
            "constant": ["value"] * tm.coin(rng)
        }
    for source, output in sources(rng, range(1, 6)):
        fill = tm.pick(rng, ("reflect", "symmetric"))
        padding = rng.integers(np.repeat(source["shape"], 2) + (fill == "symmetric")).tolist()
        yield tm.make_case("pad", source, output, padding=padding, fill=fill)


def pad(case):
    source, output, params = tm.ports(case)
    widths = np.reshape(params["padding"], (-1, 2))
    if "fill" in params:
        return {"output": np.pad(source["data"], widths, params["fill"])}
    value = case["inputs"].get("value", {}).get("data", output.get("zero_point", 0))
    return {"output": np.pad(source["data"], widths, constant_values=value)}


def transpose_cases(rng):
    for source, output in sources(rng, range(1, 7)):
        rank = len(source["shape"])
        order = rng.permutation(rank) - rank * tm.coin(rng)
        yield tm.make_case("transpose", source, output, permutation=order.tolist())


def transpose(case):
    source, _, params = tm.ports(case)
    return {"output": source["data"].transpose(params["permutation"])}


def resize_cases(op, rng):
    is_bilinear = op == "resize_bilinear"
    dtypes = (*REAL * 9, "U8", "S8") if is_bilinear else MOVABLE + REAL * 5
    for source, output in sources(rng, (4,), dtypes):
        align, half = tm.pick(rng, ((0, 0), (0, 1), (1, 0), (1, not is_bilinear)))
        size = [tm.pick(rng, (1, 2 * side, *range(2, 12))) for side in source["shape"][1:3]]
        flags = {"align_corners": bool(align), "half_pixel_centers": bool(half)}
        case = tm.make_case(op, source, output, output_size=size, **flags)
        yield tm.inexact(case) if is_bilinear else case
    output = tm.encoding(rng, "QASYMM8_SIGNED")
    yield tm.make_case(op, tm.filled(rng, output, [1, 2, 2, 301]), output, output_size=[3, 2])
    # With 10 fraction bits the last sample is past the image, where the interpreter reads on.
    case = tm.make_case(op, tm.filled(rng, output, [1, 1, 33, 1]), output, output_size=[1, 513])
    yield case | {"beyond_tflite": is_bilinear}
    # On both sides of the channels and row lengths that x86 resizes a row at a time.
    sizes = (7, 9), (8, 1), (9, 40), (21, 33), (10, 131), (64, 512), (64, 513)
    for dtype, (channels, width) in itertools.product(("QASYMM8", "QASYMM8_SIGNED"), sizes):
        output = tm.encoding(rng, dtype)
        source = tm.filled(rng, output, [2, 3, 5, channels])
        flags = {tm.pick(rng, ("align_corners", "half_pixel_centers")): tm.coin(rng)}
        case = tm.make_case(op, source, output, output_size=[tm.pick(rng, (2, 11)), width], **flags)
        yield tm.inexact(case) if is_bilinear else case


def spans(case, axis):
    source, _, params = tm.ports(case)
    size, count = source["shape"][1 + axis], params["output_size"][axis]
    corners = params.get("align_corners", False) and count > 1
    return size, np.arange(count), size - corners, count - corners


def resize_nearest_neighbor(case):
    data, params = case["inputs"]["input"]["data"], case["params"]
    for axis in range(2):
        size, positions, before, after = spans(case, axis)
        centres = positions.astype(F32) + F32(0.5 * params.get("half_pixel_centers", False))
        exact = centres * (F32(before) / F32(after))
        chosen = tm.away(exact) if params.get("align_corners") else np.floor(exact)
        data = data.take(np.minimum(chosen, size - 1).astype(int), 1 + axis)
    return {"output": data}


def samples(case, axis, is_fixed):
    """The pixel before each sample and the one after, each with its weight."""
    size, positions, before, after = spans(case, axis)
    half = case["params"].get("half_pixel_centers", False)
    if is_fixed:
        scale = (1024 * before + after // 2) // after
        exact = (positions * scale + half * (scale // 2 - 512)) / 1024
    else:
        scale = F32(before) / F32(after)
        exact = (positions.astype(F32) + F32(0.5 * half)) * scale - F32(0.5 * half)
    low, high = (np.clip(bound(exact), 0, size - 1) for bound in (np.floor, np.ceil))
    weight = (exact - low).reshape((-1, 1, 1) if axis == 0 else (-1, 1))
    return (low.astype(int), 1 - weight), (high.astype(int), weight)


def resize_bilinear(case):
    data = case["inputs"]["input"]["data"]
    is_fixed = data.dtype == np.int8
    total = F32(0)
    for x, x_weight in samples(case, 1, is_fixed):
        for y, y_weight in samples(case, 0, is_fixed):
            total = total + data.take(y, 1).take(x, 2).astype(F32) * y_weight * x_weight
    if data.dtype != F32:
        total = tm.away(total) if is_fixed else np.trunc(total + F32(0.5))
    return {"output": total.astype(data.dtype)}


OPERATORS = {
    "strided_slice": (slice_cases, strided_slice),
    "reshape": (reshape_cases, reshape),
    "squeeze": (squeeze_cases, squeeze),
    "concatenation": (concatenation_cases, concatenation),
    "pad": (pad_cases, pad),
    "transpose": (transpose_cases, transpose),
    **{
        evaluate.__name__: (functools.partial(resize_cases, evaluate.__name__), evaluate)
        for evaluate in (resize_bilinear, resize_nearest_neighbor)
    },
}

"""Random .tflite models of one operator, for every operator that the importer takes."""

import functools
from typing import NamedTuple

import numpy as np

from reference import (
    arithmetic,
    axes,
    detection_postprocess,
    elementwise,
    indexing,
    movement,
    products,
    reductions,
    suppression,
)
from reference import tensor_math as tm

from . import tflite_cases, tflite_compositions
from .tflite_writer import OMITTED, SAME, VALID, Model, ints


class Sample(NamedTuple):
    model: bytes
    inputs: list
    about: str
    expected: list | None = None  # where no operator of a graph has a reference for it


def quantization(spec):
    return {key: spec[key] for key in ("scale", "zero_point", "axis") if key in spec}


def from_cases(cases, evaluate, rng):
    for case in filter(tflite_cases.is_expressible, cases(rng)):
        yield Sample(*tflite_cases.model_of(case, evaluate(case)), str(case))


KINDS = ("uint8", "int8", "per-channel", "float32", "float16")


def weighted(rng, op, kind, input_shape, weights_shape, options):
    """A convolution or fully connected layer whose outputs spread over their range."""
    model = Model()
    axis = 3 if op == "DEPTHWISE_CONV_2D" else 0
    channels = weights_shape[axis]
    dtype = {"uint8": "QASYMM8", "int8": "QASYMM8_SIGNED", "per-channel": "QASYMM8_SIGNED"}
    source = tm.filled(rng, tm.encoding(rng, dtype.get(kind, "F32")), input_shape)
    storage = source["data"].dtype
    operands = [model.input(input_shape, storage, **quantization(source))]
    output = {}
    if kind in dtype:
        weights = tm.filled(rng, tm.encoding(rng, dtype[kind], 0.002, 0.02), weights_shape)
        depth = np.prod(weights_shape) // channels
        step = source["scale"] * weights["scale"]
        output = {
            **tm.encoding(rng, dtype[kind]),
            "scale": step * depth**0.5 * rng.uniform(60, 200),
        }
        if kind != "uint8":
            weights |= {"zero_point": 0, "data": np.maximum(weights["data"], -127)}
        if kind == "per-channel":
            weights |= {"scale": weights["scale"] * rng.uniform(0.3, 1.5, channels), "axis": axis}
        bias = rng.integers(-5000, 5000, channels).astype(np.int32)
        operands.append(model.constant(weights["data"], **quantization(weights)))
        operands.append(model.constant(bias, scale=source["scale"] * weights["scale"]))
    else:
        for shape in (weights_shape, [channels]):
            operands.append(model.constant(rng.normal(0, 0.3, shape).astype(kind)))
            if kind == "float16":
                stored, operands[-1] = operands[-1], model.tensor(shape, np.float32)
                model.operator("DEQUANTIZE", [stored], [operands[-1]])
    if op == "FULLY_CONNECTED" and tm.coin(rng):
        operands[2] = OMITTED
    options = {**options, "fused_activation_function": tm.pick(rng, (0, 0, 1, 2, 3))}
    model.operator(op, operands, [model.output([], storage, **quantization(output))], **options)
    about = f"{op} {kind} {input_shape} {weights_shape} {options}"
    return Sample(model.serialize(), [source["data"]], about)


def convolutions(op, rng):
    for kind in KINDS * 6:
        size, stride, dilation = rng.integers(1, [[5], [4], [3]], (3, 2)).tolist()
        if tm.coin(rng):
            size, dilation = tm.pick(rng, ([1, 1], [3, 3])), [1, 1]
        sides = [(k - 1) * d + int(rng.integers(1, 9)) for k, d in zip(size, dilation, strict=True)]
        channels = tm.pick(rng, (1, 3, 8, 16, 19))
        options = {
            "padding": tm.pick(rng, (SAME, VALID)),
            **dict(zip(("stride_h", "stride_w"), stride, strict=True)),
            **dict(zip(("dilation_h_factor", "dilation_w_factor"), dilation, strict=True)),
        }
        if op == "CONV_2D":
            groups = tm.pick(rng, (1, 1, 1, 2))
            weights_shape = [groups * tm.pick(rng, (1, 5, 16)), *size, channels]
            channels *= groups
        else:
            options["depth_multiplier"] = tm.pick(rng, (1, 1, 2, 3))
            weights_shape = [1, *size, channels * options["depth_multiplier"]]
        input_shape = [int(rng.integers(1, 3)), *sides, channels]
        yield weighted(rng, op, kind, input_shape, weights_shape, options)


def fully_connected(rng):
    for kind in KINDS * 6:
        shape = tm.random_shape(rng, rng.integers(1, 5))
        keeps = tm.coin(rng)
        depth = shape[-1] if keeps else int(np.prod(shape[-2:]))
        weights_shape = [tm.pick(rng, (1, 10, 33)), depth]
        yield weighted(rng, "FULLY_CONNECTED", kind, shape, weights_shape, {"keep_num_dims": keeps})


def fancy_slices(rng):
    """With ellipses, new axes, missing entries, offsets and five dimensions."""
    for number in range(40):
        data = rng.integers(0, 256, rng.integers(2, 5, 1 + number % 5), np.uint8)
        index = [
            tm.pick(rng, (1, slice(0, 2, 1), slice(1, 9, 2), slice(-1, 0, -1)))
            for _ in range(rng.integers(1, data.ndim + 1))
        ]
        offset = number % 4 == 3
        # The interpreter takes an ellipsis for at least one axis.
        for extra in (Ellipsis, None) if len(index) < data.ndim else (None,):
            if tm.coin(rng) and len(index) < 5 and (extra or data.ndim < 5):
                index.insert(rng.integers(len(index) + 1), extra)
        entries = [
            (part.start, part.stop, part.step) if isinstance(part, slice) else (1, 2, 1)
            for part in index
        ]
        if offset:
            index = [slice(1, 2)] * data.ndim
            entries = [(1, 1, 1)] * data.ndim
        masks = {
            name: sum(1 << place for place, part in enumerate(index) if part is wanted)
            for name, wanted in (
                ("ellipsis_mask", Ellipsis),
                ("new_axis_mask", None),
                ("shrink_axis_mask", 1),
            )
        }
        model = Model()
        inputs = [model.input(data.shape, np.uint8, 0.5), *map(ints, zip(*entries, strict=True))]
        output = model.output(data[tuple(index)].shape, np.uint8, 0.5)
        model.operator("STRIDED_SLICE", inputs, [output], offset=offset, **masks)
        yield Sample(model.serialize(), [data], f"{data.shape} {index} offset {offset}")


def detections(rng):
    for number in range(16):
        case = detection_postprocess.make_case(
            rng,
            ("F32", "QASYMM8")[number % 2],
            images=1,
            anchors=int(rng.integers(5, 80)),
            classes=int(rng.integers(1, 6)),
            use_regular_nms=number % 4 > 1,
        )
        model, options = Model(), dict(case["params"])
        encodings, scores, anchors = case["inputs"].values()
        if number % 2:  # the interpreter reads quantized boxes as if each had four entries
            encodings["data"] = np.ascontiguousarray(encodings["data"][..., :4])
        operands = [
            model.input(spec["data"].shape, spec["data"].dtype, **quantization(spec))
            for spec in (encodings, scores)
        ]
        operands.append(model.constant(anchors["data"], **quantization(anchors)))
        for axis, scale in zip("yxhw", options.pop("box_scale"), strict=True):
            options[f"{axis}_scale"] = float(scale)
        for key in ("score_threshold", "iou_threshold"):
            options[f"nms_{key}"] = options.pop(key)
        outputs = [model.output([], np.float32) for _ in range(4)]
        model.operator("TFLite_Detection_PostProcess", operands, outputs, **options)
        yield Sample(model.serialize(), [encodings["data"], scores["data"]], str(case))


def from_compositions(generate, rng):
    for builder, expected in generate(rng):
        yield Sample(builder.model.serialize(), builder.arrays, builder.about, expected)


COMPOSITIONS = {
    name: functools.partial(from_compositions, generate)
    for name, generate in tflite_compositions.GENERATORS.items()
}
GENERATORS = {
    **COMPOSITIONS,
    **{
        op: functools.partial(from_cases, *functions)
        for module in (
            arithmetic,
            axes,
            elementwise,
            indexing,
            movement,
            products,
            reductions,
            suppression,
        )
        for op, functions in module.OPERATORS.items()
        if op not in tflite_cases.LACKING
    },
    "conv2d": functools.partial(convolutions, "CONV_2D"),
    "depthwise_conv2d": functools.partial(convolutions, "DEPTHWISE_CONV_2D"),
    "fully_connected": fully_connected,
    "strided_slice_masks": fancy_slices,
    "detection_postprocess": detections,
}

"""The graphs on which the worker tests its kernels, with the references' results.

Together a family's graphs must reach every kernel of its variants, and should give each compiler
option each of its values. The plainest come first.
"""

import numpy as np

import armcld

from .references import OPERATORS

U8, S8, PER_CHANNEL = "QASYMM8", "QASYMM8_SIGNED", "QSYMM8_PER_CHANNEL"
LOWEST = {U8: 0, S8: -128}
FLOATS = ("F32", "F16")


def noise(number, dtype, shape):
    """As daemon/worker/programs/known_graph.c fills the graph's tensor of this number."""
    state, draws = (number + 1) * 2654435761, []
    for _ in range(int(np.prod(shape))):
        state = (state * 1664525 + 1013904223) % 2**32
        draws.append(state >> 16)
    draws, storage = np.array(draws).reshape(shape), armcld.Tensor(dtype).storage
    if dtype in FLOATS:
        size = (1 + draws % 16 / 16) * 2.0 ** (draws // 16 % 4 - 2)
        return np.where(draws >> 15, -size, size).astype(storage)
    wide = np.dtype(storage).itemsize > 1
    return (draws.astype(np.int16) if wide else draws >> 8).astype(storage)


def encoding(dtype, scale=0.02, above_lowest=121):
    if dtype not in LOWEST:
        return {"dtype": dtype}
    return {"dtype": dtype, "scale": scale, "zero_point": LOWEST[dtype] + above_lowest}


def tensor(dtype, shape, *quantization):
    """Its data is noise, which the worker makes for itself."""
    return encoding(dtype, *quantization) | {"shape": list(shape)}


def given(dtype, values, **quantization):
    data = np.array(values, armcld.Tensor(dtype).storage)
    return {"dtype": dtype, "shape": list(data.shape), "data": data, **quantization}


class Known:
    """The results of its last node are the answer, exact unless `is_rounded`."""

    def __init__(self, family, is_rounded=False, is_large=False):
        self.family, self.is_rounded, self.is_large = family, is_rounded, is_large
        self.graph, self.outputs, self.kind, self._tensors = armcld.Graph(), [], None, 0

    def _place(self, spec):
        """Tensors are serialized in the order in which nodes first name them."""
        if "tensor" in spec:
            return spec
        placed = spec | {"tensor": armcld.Tensor(**spec, name="t")}
        if "shape" in spec and "data" not in spec:
            placed["data"] = noise(self._tensors, spec["dtype"], spec["shape"])
        self._tensors += 1
        return placed

    def add(self, op, inputs, outputs, **params):
        """Returns the first output, for a later node to read. A lone one needs no role."""
        outputs = {"output": outputs} if "dtype" in outputs else outputs
        listed = {
            role: specs if isinstance(specs, list) else [specs] for role, specs in inputs.items()
        }
        listed = {role: [self._place(spec) for spec in specs] for role, specs in listed.items()}
        outputs = {role: self._place(spec) for role, spec in outputs.items()}
        self.graph.add(
            op,
            {role: [spec["tensor"] for spec in specs] for role, specs in listed.items()},
            {role: spec["tensor"] for role, spec in outputs.items()},
            **params,
        )
        inputs = {
            role: specs if isinstance(inputs[role], list) else specs[0]
            for role, specs in listed.items()
        }
        wanted = {
            role: {key: spec[key] for key in spec if key != "tensor"}
            for role, spec in outputs.items()
        }
        results = OPERATORS[op][1](
            {"op": op, "params": params, "inputs": inputs, "outputs": wanted}
        )
        first_input = next(iter(listed.values()))[0]
        # Graphs of one kind launch the same kernels.
        kind = op, first_input["dtype"], params.get("layout"), params.get("use_regular_nms")
        self.kind = self.kind or (*kind, self.is_large and tuple(first_input["shape"]))
        self.graph.outputs[:] = [spec["tensor"] for spec in outputs.values()]
        self.outputs = [
            np.asarray(results[role]).astype(spec["tensor"].storage)
            for role, spec in outputs.items()
        ]
        first = next(iter(outputs.values()))
        return first | {"data": self.outputs[0], "shape": list(self.outputs[0].shape)}

    def convolve(self, x, channels, size=1, op="conv2d", relu=False, **params):
        """The output's scale suits noise."""
        dtype, depthwise = x["dtype"], op != "conv2d"
        depth = 1 if depthwise else x["shape"][1 if params.get("layout") == "NCHW" else 3]
        shape = (1, size, size, channels) if depthwise else (channels, size, size, depth)
        weights = tensor(dtype, shape, 0.02, 132)
        if dtype == S8:
            scales = [(16 + channel % 8) / 1024 for channel in range(channels)]
            weights = {
                "dtype": PER_CHANNEL,
                "shape": list(shape),
                "scale": scales,
                "axis": 3 * depthwise,
            }
        bias = tensor(dtype if dtype in FLOATS else "S32", [channels])
        scale = x.get("scale", 1) * (2 * size * round(depth**0.5) + 6)
        output = encoding(dtype, scale, 0 if relu else 125)
        if params.get("output_stage") == "none":
            output = {"dtype": "S32"}
        inputs = {"input": x, "weights": weights, "bias": bias}
        return self.add(op, inputs, output, padding_mode="same", **params)

    def add_to(self, x, addend):
        return self.add("add", {"a": x, "b": addend}, encoding(x["dtype"], 1.5 * x["scale"], 117))


def single(family, op, inputs, outputs, is_rounded=False, is_large=False, **params):
    known = Known(family, is_rounded, is_large)
    known.add(op, inputs, outputs, **params)
    return known


def layer(family, dtype, shape, channels, adds=False, is_large=False, **params):
    known = Known(family, is_large=is_large)
    result = known.convolve(tensor(dtype, shape), channels, **params)
    if adds:
        known.add_to(result, tensor(dtype, result["shape"], result["scale"]))
    return known


# No right shift, so sums are scaled by the multiplier alone.
LARGE_MULTIPLIER = {"multiplier": [2**22], "shift": [0]}
WIDE_STAGES = (
    {"output_stage": "float_half_even"},
    {"output_stage": "none"},
    {"output_stage": "integer_scale", "multiplier": [3], "shift": [11], "result_offset": 70000},
)


def products():
    for pixels in ((3, 7), (1, 1)):
        for dtype in (U8, S8):
            yield layer("gemm", dtype, (1, *pixels, 48), 40)
            yield layer("gemm", dtype, (1, *pixels, 32), 16, relu=True)
            yield layer("gemm", dtype, (1, *pixels, 48), 24, adds=True)
            yield layer("gemm", dtype, (1, *pixels, 3), 16, size=3, relu=True)
        yield layer("gemm", U8, (1, *pixels, 24), 8)
        yield layer("gemm", U8, (1, *pixels, 20), 13)
        yield layer("gemm", U8, (1, *pixels, 16), 13, **LARGE_MULTIPLIER)
        for stage in WIDE_STAGES:
            yield layer("gemm", U8, (1, *pixels, 16), 9, **stage)
    yield layer("gemm", S8, (1, 5, 6, 16), 16, size=3, stride=(2, 2))
    yield layer("gemm", U8, (1, 1, 3, 272), 16)
    yield layer("gemm", U8, (1, 8, 16, 130), 256, is_large=True)
    for dtype in FLOATS:
        yield layer("gemm", dtype, (1, 5, 6, 5), 11, size=3, stride=(1, 2), activation="relu6")
        yield layer("gemm", dtype, (1, 3, 7, 24), 16)


def depthwise():
    op = "depthwise_conv2d"
    for layout in ("NHWC", "NCHW"):
        for dtype, side, channels, size, stride, more in (
            (U8, 8, 16, 3, 1, {"relu": True}),
            (U8, 8, 16, 3, 2, {"relu": True}),
            (S8, 8, 16, 3, 1, {"relu": True}),
            (S8, 8, 16, 3, 2, {"relu": True}),
            (U8, 8, 16, 5, 1, {}),
            (S8, 8, 16, 5, 2, {}),
            (S8, 7, 19, 3, 1, LARGE_MULTIPLIER),
            (U8, 7, 19, 3, 1, WIDE_STAGES[0]),
        ):
            shape = (1, 5, side, channels) if layout == "NHWC" else (1, channels, 5, side)
            window = {"size": size, "stride": (stride, stride), "layout": layout}
            yield layer("depthwise", dtype, shape, channels, op=op, **window, **more)
    yield layer("depthwise", U8, (1, 5, 7, 3), 6, op=op, size=2, dilation=(2, 1))
    for dtype, size, stride in (("F32", 3, 1), ("F32", 3, 2), ("F32", 5, 1), ("F16", 3, 1)):
        yield layer(
            "depthwise", dtype, (1, 5, 7, 11), 11, op=op, size=size, stride=(stride, stride)
        )


def chains():
    for dtype, size, stage in (
        (U8, 3, {}),
        (S8, 3, {}),
        (S8, 5, LARGE_MULTIPLIER),
        (U8, 3, WIDE_STAGES[0]),
    ):
        known = Known("separable")
        filtering = {"op": "depthwise_conv2d", "size": size}
        narrow = known.convolve(known.convolve(tensor(dtype, (1, 3, 6, 16)), 16, **filtering), 8)
        wide = known.convolve(narrow, 24, **stage)
        last = known.convolve(known.convolve(wide, 24, **filtering), 8)
        known.add_to(last, narrow)
        yield known


def layouts():
    for dtype in (U8, *FLOATS):
        yield layer("layout", dtype, (2, 17, 3, 6), 19, layout="NCHW")
        yield layer("layout", dtype, (1, 16, 4, 9), 20, layout="NCHW")


def proposals(side, kept, is_large):
    scores, boxes = encoding(U8, 1 / 256, 0), {"dtype": "QASYMM16", "scale": 0.125, "zero_point": 0}
    anchors = [[-64, -64, 64, 64], [-128, -48, 128, 48], [-56, -160, 56, 160]]
    inputs = {
        "scores": tensor(U8, (1, side, side, 3), 1 / 256, 0),
        "deltas": tensor(U8, (1, side, side, 12), 1 / 256, 128),
        "anchors": given("QSYMM16", anchors, scale=0.125),
        "image_info": given(values=[[24 * side + 320] * 2], **boxes),
    }
    params = {"convention": "caffe2", "layout": "NHWC", "stride": (3, 3), "iou_threshold": 0.375}
    params |= {"pre_nms_top_n": -1, "post_nms_top_n": kept, "min_size": 8, "image_scale": 1}
    outputs = {"scores": scores, "boxes": boxes, "batch_index": {"dtype": "S32"}}
    return single(
        "nms",
        "generate_proposals",
        inputs,
        outputs,
        is_large=is_large,
        correct_transform_coords=False,
        **params,
    )


def box_list(count, columns=1):
    corners = (noise(count, U8, (count, columns, 2, 2)) // 8).astype(np.int64)
    boxes = np.concatenate([corners[:, :, 0], corners[:, :, 0] + corners[:, :, 1] + 24], 2)
    return given("QASYMM16", 4 * boxes.reshape(count, -1), scale=0.125, zero_point=0)


def detection():
    yield proposals(5, 40, False)
    # These have more candidates than one sorted tile, and than the largest window.
    yield proposals(19, 400, True)
    yield proposals(55, 2000, True)
    boxes, index = {"dtype": "QASYMM16", "scale": 0.125, "zero_point": 0}, {"dtype": "S32"}
    for method in ("hard", "gaussian"):
        inputs = {"scores": tensor(U8, (12, 3), 1 / 256, 0), "boxes": box_list(12, 3)}
        inputs["batch_index"] = given("S32", [0] * 7 + [1] * 5)
        outputs = {
            "scores": encoding(U8, 1 / 256, 0),
            "boxes": boxes,
            "classes": index,
            "batch_index": index,
        }
        params = {"convention": "caffe2", "first_class": 1, "score_threshold": 0.125, "sigma": 0.5}
        params |= {"iou_threshold": 0.375, "min_score": 0.0625, "max_detections": 5}
        yield single("nms", "box_nms_limit", inputs, outputs, method=method, **params)
    for regular in (False, True):
        anchors = [[0.25 + n % 4 / 8, 0.25 + n // 4 / 8, 0.375, 0.375] for n in range(12)]
        inputs = {
            "box_encodings": tensor(U8, (1, 12, 4)),
            "scores": tensor(U8, (1, 12, 4), 1 / 256, 0),
            "anchors": given("F32", anchors),
        }
        outputs = {role: {"dtype": "F32"} for role in ("boxes", "classes", "scores", "count")}
        params = {"max_detections": 4, "max_classes_per_detection": 1, "detections_per_class": 3}
        params |= {
            "score_threshold": 0.25,
            "iou_threshold": 0.375,
            "num_classes": 3,
            "box_scale": (10, 10, 5, 5),
        }
        yield single(
            "nms", "detection_postprocess", inputs, outputs, True, use_regular_nms=regular, **params
        )

    anchors = given("F32", [[-4, -4, 4, 4], [-8, -2.5, 8, 2.5]])
    yield single(
        "compute_all_anchors",
        "compute_all_anchors",
        {"anchors": anchors},
        {"all_anchors": {"dtype": "F32"}},
        feature_size=(3, 4),
        stride=(8, 6.5),
    )
    inputs = {"boxes": box_list(9), "deltas": tensor(U8, (9, 8))}
    params = {
        "convention": "caffe2",
        "delta_weights": (10, 10, 5, 5),
        "delta_clamp": None,
        "correct_transform_coords": True,
    }
    yield single("bbox_transform", "bbox_transform", inputs, {"boxes": boxes}, **params)
    for layout, shape in (("NHWC", (2, 7, 9, 11)), ("NCHW", (2, 11, 7, 9))):
        inputs = {
            "input": tensor(U8, shape),
            "boxes": box_list(3),
            "batch_index": given("S32", [0, 1, 1]),
        }
        params = {
            "convention": "caffe2",
            "output_size": (2, 3),
            "spatial_scale": (0.25, 0.25),
            "sampling_ratio": (2, 0),
            "aligned": False,
        }
        yield single(
            "roi_align", "roi_align", inputs, encoding(U8, 0.0125), layout=layout, **params
        )


def mapping(family, op, dtype, shape, output=None, **params):
    """An operator with one input."""
    return single(family, op, {"input": tensor(dtype, shape)}, output or encoding(dtype), **params)


def moves():
    yield mapping("gather", "transpose", U8, (3, 5, 7), permutation=(2, 0, 1))
    yield mapping("gather", "pad", S8, (3, 5, 7), padding=[0, 1, 2, 0, 1, 2])
    yield mapping("gather", "pad", "F32", (3, 2, 4), padding=[1, 0, 0, 2, 0, 0])
    yield mapping(
        "gather", "strided_slice", "F16", (5, 9), begin=[4, 1], end=[0, 8], strides=[-2, 1]
    )
    for parts in (
        [tensor("F32", (3, 4)), tensor("F32", (3, 8))],
        [tensor(S8, (3, 5)), tensor(S8, (3, 7), 0.03125, 99)],
    ):
        yield single(
            "concatenation", "concatenation", {"inputs": parts}, encoding(parts[0]["dtype"]), axis=1
        )
    for dtype in (U8, S8, "F32"):
        yield mapping(
            "resize_bilinear",
            "resize_bilinear",
            dtype,
            (1, 3, 4, 11),
            output_size=(6, 8),
            half_pixel_centers=True,
        )
        yield mapping(
            "resize_nearest", "resize_nearest_neighbor", dtype, (1, 3, 4, 6), output_size=(5, 7)
        )


def reductions():
    window = {"size": (2, 2), "stride": (2, 1), "padding_mode": "same"}
    for dtype in (U8, S8, "F32"):
        yield mapping("pool", "max_pool2d", dtype, (1, 5, 4, 11), **window)
        yield mapping(
            "pool", "average_pool2d", dtype, (1, 2, 3, 9), is_rounded=dtype == "F32", **window
        )
        yield mapping(
            "pool",
            "mean",
            dtype,
            (1, 7, 7, 11),
            encoding(dtype, 0.004),
            is_rounded=dtype == "F32",
            axes=[1, 2],
            keep_dims=False,
        )
        for shape, axis, index in (
            ((9, 21), 1, "S32"),
            ((3, 300), 1, "S64"),
            ((2, 9, 5), 1, "S32"),
        ):
            yield mapping("arg_max", "arg_max", dtype, shape, {"dtype": index}, axis=axis)
        # A team of one work-item, and of several.
        for shape in ((3, 4), (2, 21)):
            yield mapping(
                "softmax",
                "softmax",
                dtype,
                shape,
                encoding(dtype, 1 / 256, 0),
                is_rounded=dtype == "F32",
                beta=1.25,
            )


def elementwise():
    for dtype in (U8, S8, "F32"):
        for op, roles, shape in (
            ("add", "ab", (3, 19)),
            ("sub", "ab", (19,)),
            ("mul", "ab", (3, 1)),
            ("prelu", ("input", "alpha"), (19,)),
        ):
            operands = tensor(dtype, (3, 19)), tensor(dtype, shape, 0.013, 140)
            yield single(
                "binary", op, dict(zip(roles, operands, strict=True)), encoding(dtype, 0.03)
            )
    yield mapping("unary", "relu6", S8, (3, 101), encoding(S8, 0.0125, 3))
    for op in ("logistic", "tanh", "hard_swish", "relu", "relu6"):
        yield mapping("unary", op, "F32", (11,), is_rounded=True)
    yield mapping("unary", "leaky_relu", "F32", (11,), alpha=0.25)
    yield mapping("convert", "quantize", "F32", (3, 19), encoding(S8, 0.03))
    yield mapping("convert", "quantize", S8, (3, 19), {"dtype": "QSYMM16", "scale": 0.003})
    yield mapping("convert", "dequantize", U8, (11,), {"dtype": "F32"}, is_rounded=True)
    yield mapping("convert", "dequantize", "F16", (3, 19), {"dtype": "F32"})
    for stage in ({"multiplier": [1500000000], "shift": [8]}, WIDE_STAGES[2]):
        yield mapping("quantize_down", "quantize_down", "S32", (3, 13), encoding(U8), **stage)


def known_graphs():
    for group in (products, depthwise, chains, layouts, detection, moves, reductions, elementwise):
        yield from group()

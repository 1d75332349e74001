"""The graphs on which the worker tests its kernels, with the references' results.

Together a family's graphs must reach every kernel of its variants, and should give each compiler
option each of its values. The plainest come first.
"""

import numpy as np

from reference.camera import OBJECT_OUTPUTS, YOLO_OUTPUTS

from .known import (
    FLOATS,
    S8,
    U8,
    WIDE_STAGES,
    Known,
    encoding,
    given,
    noise,
    single,
    tensor,
)
from .known_tensor_graphs import tensor_graphs


def layer(family, dtype, shape, channels, adds=False, is_large=False, maps=False, **params):
    known = Known(family, is_large=is_large)
    result = known.convolve(tensor(dtype, shape), channels, **params)
    if maps:
        result = known.look_up(result)
    if adds:
        known.add_to(result, tensor(dtype, result["shape"], result["scale"]))
    return known


# No right shift, so sums are scaled by the multiplier alone.
LARGE_MULTIPLIER = {"multiplier": [2**22], "shift": [0]}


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
        yield layer("gemm", S8, (1, *pixels, 48), 24, maps=True, adds=True)
    yield layer("gemm", U8, (1, 3, 7, 3), 16, size=3, maps=True)
    for pixels in ((3, 7), (1, 1)):
        known = Known("gemm")
        result = known.convolve(tensor(S8, (1, *pixels, 48)), 24, **WIDE_STAGES[0])
        known.add_to(result, tensor(S8, result["shape"], result["scale"]), ties_to_even=True)
        yield known
        for padding in (8, 5):
            known = Known("gemm")
            result = known.convolve(tensor(U8, (1, *pixels, 48)), 24)
            same = encoding(U8, result["scale"])
            shorter = {"input": same | {"shape": [1, *pixels, 24 - padding]}}
            addend = known.add("pad", shorter, same, padding=(0,) * 7 + (padding,))
            known.look_up(known.add_to(result, addend))
            yield known
    yield layer("gemm", S8, (1, 5, 6, 16), 16, size=3, stride=(2, 2))
    yield layer("gemm", U8, (1, 1, 3, 272), 16)
    yield layer("gemm", S8, (1, 1, 1, 272), 16)
    yield layer("gemm", U8, (1, 8, 16, 130), 256, is_large=True)
    for dtype in FLOATS:
        yield layer("gemm", dtype, (1, 5, 6, 5), 11, size=3, stride=(1, 2), activation="relu6")
        yield layer("gemm", dtype, (1, 3, 7, 24), 16)
        yield layer("gemm", dtype, (1, 1, 1, 72), 16)
    yield layer("gemm", "F16", (1, 5, 6, 16), 16, size=3)
    for channels, size in ((32, 1), (2, 3)):
        # Whole numbers this small are exact in half.
        shapes = {"input": (1, 3, 3, channels), "weights": (4, size, size, channels), "bias": (4,)}
        inputs = {
            role: given("F16", noise(number, U8, shape) % 7 - 3.0)
            for number, (role, shape) in enumerate(shapes.items())
        }
        known = Known("gemm", in_half=True)
        known.add("conv2d", inputs, encoding("F16"), padding_mode="same")
        yield known
    for channels, padding in ((16, 8), (11, 3)):
        known = Known("gemm")
        result = known.convolve(tensor("F32", (1, 3, 7, 8)), channels)
        shorter = {"input": tensor("F32", (1, 3, 7, channels - padding))}
        addend = known.add("pad", shorter, encoding("F32"), padding=(0,) * 7 + (padding,))
        total = known.add("add", {"a": result, "b": addend}, encoding("F32"), clamp=(-30, 30))
        known.add("prelu", {"input": total, "alpha": tensor("F32", [channels])}, encoding("F32"))
        yield known
    for dtype in (S8, "F32"):
        yield layer("gemm", dtype, (2, 3, 3, 16), 16, count=given("S32", 2))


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
            (S8, 8, 16, 3, 1, {"maps": True}),
            (S8, 7, 19, 3, 1, LARGE_MULTIPLIER),
            (U8, 7, 19, 3, 1, WIDE_STAGES[0]),
            (U8, 7, 19, 3, 1, WIDE_STAGES[2]),
        ):
            shape = (1, 5, side, channels) if layout == "NHWC" else (1, channels, 5, side)
            window = {"size": size, "stride": (stride, stride), "layout": layout}
            yield layer("depthwise", dtype, shape, channels, op=op, **window, **more)
    yield layer("depthwise", U8, (1, 5, 7, 3), 6, op=op, size=2, dilation=(2, 1))
    yield layer("depthwise", S8, (1, 3, 4, 7), 21, op=op, size=3)
    yield layer("depthwise", S8, (1, 3, 4, 17), 51, op=op, size=3)
    for dtype, size, stride in (("F32", 3, 1), ("F32", 3, 2), ("F32", 5, 1), ("F16", 3, 1)):
        yield layer(
            "depthwise", dtype, (1, 5, 7, 11), 11, op=op, size=size, stride=(stride, stride)
        )


def activations():
    for family, op in (("gemm", "conv2d"), ("depthwise", "depthwise_conv2d")):
        for function in ("logistic", "swish", "hard_swish", "leaky_relu"):
            known = Known(family, is_rounded=True)
            sums = known.convolve(tensor("F32", (1, 1, 2, 4)), 4, size=3, op=op)
            params = {"alpha": 0.25} if function == "leaky_relu" else {}
            first = "logistic" if function == "swish" else function
            result = known.add(first, {"input": sums}, encoding("F32"), **params)
            if function == "swish":
                known.add("mul", {"a": sums, "b": result}, encoding("F32"))
            yield known


def chains():
    for dtype, size, stage, rest in (
        (U8, 3, {}, {}),
        (S8, 3, {}, {}),
        (S8, 5, LARGE_MULTIPLIER, {}),
        (U8, 3, WIDE_STAGES[0], {}),
        (S8, 3, WIDE_STAGES[0], WIDE_STAGES[0]),
    ):
        known = Known("separable")
        filtering = {"op": "depthwise_conv2d", "size": size}
        narrow = known.convolve(
            known.convolve(tensor(dtype, (1, 3, 6, 16)), 16, **filtering, **rest), 8, **rest
        )
        wide = known.convolve(narrow, 24, **stage)
        last = known.convolve(known.convolve(wide, 24, **filtering, **rest), 8, **rest)
        known.add_to(last, narrow, ties_to_even=bool(rest))
        yield known
    for dtype, multiplier in ((U8, 1), (S8, 3)):
        known = Known("separable")
        pair = {"a": tensor(dtype, (2, 3, 3, 12)), "b": tensor(dtype, (2, 1, 1, 12))}
        narrow = known.look_up(known.convolve(known.add("mul", pair, encoding(dtype, 0.03)), 4))
        filtered = known.convolve(narrow, 4 * multiplier, op="depthwise_conv2d", size=3)
        known.add_to(known.convolve(known.look_up(filtered), 4), narrow)
        yield known


def few(rng, *shape):
    return given("F32", rng.choice([-1, 0, 0, 1], shape))


def half_chain(channels, size, activation):
    """Whole numbers this small are exact in half."""
    known, rng = Known("separable", in_half=True), np.random.RandomState(size)

    def step(op, inputs, **params):
        result = known.add(op, inputs, encoding("F32"), **params)
        assert np.abs(result["data"]).max() <= 2048
        return result

    def block(x):
        inputs = {
            "input": x,
            "weights": few(rng, 1, size, size, channels),
            "bias": few(rng, channels),
        }
        x = step("depthwise_conv2d", inputs, padding_mode="same")
        x = step("leaky_relu", {"input": x}, alpha=2) if activation else x
        return step("conv2d", {"input": x, "weights": few(rng, channels, 1, 1, channels)})

    first = step(
        "prelu", {"input": block(few(rng, 1, 2, 3, channels)), "alpha": few(rng, channels)}
    )
    step("add", {"a": block(first), "b": first})
    return known


def half_gate(channels):
    """Means of four whole numbers, and small sums of them, are exact in half."""
    known, rng = Known("pooled", in_half=True), np.random.RandomState(channels)

    def layer(x):
        inputs = {
            "input": x,
            "weights": few(rng, channels, 1, 1, channels),
            "bias": few(rng, channels),
        }
        result = known.add("conv2d", inputs, encoding("F32"))
        assert np.abs(result["data"]).max() <= 512
        return result

    image = {"input": layer(few(rng, 1, 2, 2, channels))}
    layer(layer(known.add("mean", image, encoding("F32"), axes=(1, 2), keep_dims=True)))
    return known


def halves():
    yield half_chain(8, 3, activation=False)
    yield half_chain(6, 5, activation=True)
    yield from map(half_gate, (8, 11))


def filtered():
    for size, stride in ((3, 1), (3, 2), (5, 1), (5, 2)):
        known = Known("filtered", is_rounded=True)
        window = {"op": "depthwise_conv2d", "size": size, "stride": (stride, stride)}
        known.convolve(known.convolve(tensor("F32", (1, 5, 3, 17)), 17, **window), 3)
        yield known


def pooled():
    for dtype, channels, middle in ((U8, 21, 0), (S8, 21, 11), (S8, 24, 16)):
        known = Known("pooled")
        image = {"input": tensor(dtype, (2, 3, 7, channels))}
        narrow = known.add("mean", image, encoding(dtype, 0.004), axes=(1, 2), keep_dims=True)
        if middle:
            narrow = known.look_up(known.convolve(narrow, middle, **WIDE_STAGES[0]))
        known.convolve(narrow, 70)
        yield known
    for channels, middle in ((21, 5), (24, 8)):
        known = Known("pooled", is_rounded=True)
        image = {"input": tensor("F32", (1, 3, 7, channels))}
        means = known.add("mean", image, encoding("F32"), axes=(1, 2), keep_dims=True)
        gate = known.add("logistic", {"input": known.convolve(means, middle)}, encoding("F32"))
        known.convolve(gate, 9)
        yield known


def formulas():
    for dtype in (U8, S8, "F32"):
        known = Known("formula", is_rounded=dtype == "F32")
        pair = {"a": tensor(dtype, (2, 9)), "b": tensor(dtype, (9,))}
        product = known.add("mul", pair, encoding(dtype, 0.03))
        if dtype == "F32":
            bent = known.add("hard_swish", {"input": product}, encoding(dtype))
        else:
            bent = known.look_up(product)
        less = known.add("sub", {"a": tensor(dtype, (2, 1)), "b": bent}, encoding(dtype, 0.04))
        op = "div" if dtype == "F32" else "add"
        known.add(op, {"a": less, "b": product}, encoding(dtype, 0.05))
        yield known
    for dtype, op in ((U8, "quantize"), (S8, "quantize_to_even")):
        known = Known("formula")
        parts = [
            known.add("dequantize", {"input": spec}, encoding("F32"))
            for spec in (tensor(dtype, (2, 19), 0.25), given("S32", range(-9, 10), scale=0.5))
        ]
        total = known.add("add", {"a": parts[0], "b": parts[1]}, encoding("F32"))
        known.add(op, {"input": total}, encoding(dtype, 0.5))
        yield known
    known = Known("moments", is_rounded=True)
    x, axes = known.place(tensor("F32", (2, 37, 3))), {"axes": [1], "keep_dims": True}
    mean = known.add("mean", {"input": x}, encoding("F32"), **axes)
    squares = known.add("squared_difference", {"a": x, "b": mean}, encoding("F32"))
    known.add("mean", {"input": squares}, encoding("F32"), **axes)
    yield known


def layouts():
    for dtype in (U8, *FLOATS):
        yield layer("layout", dtype, (2, 17, 3, 6), 19, layout="NCHW")
        yield layer("layout", dtype, (1, 16, 4, 9), 20, layout="NCHW")
        yield layer("layout", dtype, (2, 3, 2, 6), 4, layout="NCHW")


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
    inputs = {"boxes": given("F32", box_list(12)["data"]), "scores": tensor("F32", (12,))}
    outputs = {"indices": index, "scores": {"dtype": "F32"}, "count": index}
    params = {"max_output_size": 8, "iou_threshold": 0.375, "score_threshold": -1, "sigma": 0}
    yield single("nms", "non_max_suppression", inputs, outputs, **params)
    inputs = {
        "boxes": given("F32", [box_list(12)["data"]]),
        "scores": tensor("F32", (1, 2, 12)),
        "iou_threshold": given("F32", 0.375),
        "score_threshold": given("F32", -1),
    }
    yield single(
        "nms", "class_nms", inputs, {"selected": {"dtype": "S64"}, "count": index}, max_per_class=5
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


def cameras():
    for name, fit, output in (
        ("nv12", "stretch", "U8"),
        ("bgr", "letterbox", "F32"),
        ("yuyv", "corner", "U8"),
        ("i420", "stretch", "U8"),
        ("argb", "stretch", "U8"),
    ):
        boxes = given("F32", [[0, 0, 31, 13], [2.5, 3, 6, 9]])
        inputs = {"frame": tensor("U8", (31 * 13 * 4,)), "boxes": boxes}
        params = {
            "pixel_format": name,
            "width": 31,
            "height": 13,
            "output_size": (5, 3),
            "fit": fit,
        }
        yield single("convert_frame", "convert_frame", inputs, {"dtype": output}, **params)
    for detector in ("yolov8", "yolox"):
        params = {"detector": detector, "input_size": (16, 24)}
        inputs = {"input": tensor(U8, (1, 9, 11))}
        yield single("decode_yolo", "decode_yolo", inputs, YOLO_OUTPUTS, **params)
    inputs = {
        "boxes": given("F32", box_list(12)["data"]),
        "scores": tensor("F32", (12,)),
        "classes": given("S32", range(12)),
    }
    params = {
        "width": 900,
        "height": 500,
        "input_size": (300, 300),
        "fit": "corner",
        "max_objects": 3,
    }
    yield single("select_objects", "select_objects", inputs, OBJECT_OUTPUTS, **params)


def known_graphs():
    for group in (products, depthwise, activations, chains, filtered, pooled, formulas, layouts):
        yield from group()
    for group in (halves, detection, cameras, tensor_graphs):
        yield from group()

"""compute_all_anchors, bbox_transform and generate_proposals."""

import itertools

import numpy as np

from . import box_math as bm
from .box_math import F


def all_anchors(anchors, size, stride):
    y, x = np.meshgrid(np.arange(size[0], dtype=F), np.arange(size[1], dtype=F), indexing="ij")
    shifts = np.stack([x * F(stride[1]), y * F(stride[0])] * 2, -1)
    return (shifts[:, :, None] + anchors).reshape(-1, 4)


def decode(boxes, deltas, limit, params):
    size = bm.sides(boxes, bm.one_of(params["convention"]))
    centre = deltas[..., :2] * size + (boxes[..., :2] + F(0.5) * size)
    size = bm.exp(np.minimum(deltas[..., 2:], F(limit))) * size
    far = centre + F(0.5) * size - F(params["correct_transform_coords"])
    return np.concatenate([centre - F(0.5) * size, far], -1)


def clip(boxes, info, convention):
    upper = info[..., [1, 0, 1, 0]]
    return np.maximum(np.minimum(boxes, upper if convention == "nnapi" else np.floor(upper) - 1), 0)


def evaluate_anchors(case):
    params = case["params"]
    boxes = all_anchors(
        bm.real(case["inputs"]["anchors"]), params["feature_size"], params["stride"]
    )
    return {"all_anchors": bm.store(boxes, case["outputs"]["all_anchors"])}


def anchor_cases(rng):
    grids = [((3, 5), (16, 16)), ((7, 2), (0.3125, 7.3)), ((2, 9), (4, 700)), ((0, 3), (8, 8))]
    for dtype, (size, stride) in itertools.product(("F32", "F16", "QSYMM16"), grids):
        spec = bm.encoding(dtype, 0.125)
        yield {
            "params": {"feature_size": size, "stride": stride},
            "inputs": {"anchors": bm.tensor(rng.uniform(-90, 90, (rng.integers(1, 6), 4)), spec)},
            "outputs": {"all_anchors": spec},
            "constant": ["anchors"] if size[0] == 7 else [],
        }


@bm.quietly
def evaluate_transform(case):
    params, inputs = case["params"], case["inputs"]
    deltas = bm.real(inputs["deltas"])
    groups = deltas.reshape(len(deltas), deltas.shape[1] // 4, 4) / F(params["delta_weights"])
    limit = np.inf if params["delta_clamp"] is None else params["delta_clamp"]
    boxes = decode(bm.real(inputs["boxes"])[:, None], groups, limit, params)
    if "image_info" in inputs:
        info = bm.real(inputs["image_info"])
        for row, image in enumerate(inputs["batch_index"]["data"]):
            known = 0 <= image < len(info)
            boxes[row] = clip(boxes[row], info[image], params["convention"]) if known else 0
    stored = bm.store(boxes, case["outputs"]["boxes"], params["convention"])
    return {"boxes": stored.reshape(deltas.shape)}


def transform_case(rng, dtype, convention, rows, clipped):
    classes = int(rng.integers(1, 5))
    spec = bm.box_encoding(dtype)
    inputs = {
        "boxes": bm.tensor(bm.random_boxes(rng, [rows], 200, 120), spec),
        "deltas": bm.tensor(rng.normal(0, 2, (rows, 4 * classes)), bm.encoding(dtype, 0.05, 120)),
    }
    if clipped:
        inputs["batch_index"] = bm.index_tensor(rng.integers(0, 3, rows))
        inputs["image_info"] = bm.tensor(rng.uniform(150, 300, (3, 2)), spec)
    params = {
        "convention": convention,
        "delta_weights": [(1, 1, 1, 1), (10, 9, 5, 3)][rng.integers(2)],
        "delta_clamp": [None, 0.4][rng.integers(2)],
        "correct_transform_coords": bool(rng.integers(2)),
    }
    return {"params": params, "inputs": inputs, "outputs": {"boxes": spec}}


def transform_cases(rng):
    for dtype, convention, clipped in itertools.product(bm.DATA_TYPES, bm.CONVENTIONS, (0, 1)):
        yield transform_case(rng, dtype, convention, int(rng.integers(1, 40)), clipped)
    for convention in bm.CONVENTIONS:
        # Corners that land half way between two stored values.
        case = transform_case(rng, "QASYMM8", convention, 30, False)
        case["inputs"]["deltas"]["data"][:] = 120
        case["outputs"]["boxes"] = bm.encoding("QASYMM16", 0.25, 7)
        yield case
        for dtype, clipped in (("F32", False), ("F16", True)):
            case = transform_case(rng, dtype, convention, 40, clipped)
            bm.sprinkle(rng, case["inputs"]["deltas"], [*bm.NON_FINITE, 3000, -3000])
            yield case
    case = transform_case(rng, "F32", "caffe2", 5, True)
    case["inputs"]["batch_index"] = bm.index_tensor([-1, 3, 2, 2**31 - 1, -(2**31)])
    yield case
    yield transform_case(rng, "F32", "acl", 0, True)


def channels_last(array, layout):
    return array.transpose(0, 2, 3, 1) if layout == "NCHW" else array


def decoded_boxes(case):
    """Every candidate's box, clipped: [N, H*W*A, 4]."""
    params, inputs = case["params"], case["inputs"]
    deltas = channels_last(bm.real(inputs["deltas"]), params["layout"])
    anchors = all_anchors(bm.real(inputs["anchors"]), deltas.shape[1:3], params["stride"])
    limit = np.inf if params["convention"] == "nnapi" else np.log(1000 / 16)
    boxes = decode(anchors, deltas.reshape(len(deltas), len(anchors), 4), limit, params)
    return clip(boxes, bm.real(inputs["image_info"])[:, None], params["convention"])


def propose(scores, boxes, info, params):
    convention = params["convention"]
    one = bm.one_of(convention)
    size = bm.sides(boxes, one)
    least = F(params["min_size"]) * F(params["image_scale"])
    large = size > least if convention == "nnapi" else size >= least
    passes = (large & (boxes[:, :2] + size / F(2) < info[::-1])).all(1)
    order = bm.ranked(np.flatnonzero(~np.isnan(scores) & ~np.isnan(boxes).any(1)), scores)
    if convention != "nnapi":
        order = order[passes[order]]
    order = bm.cut(order, params["pre_nms_top_n"])
    threshold, limit = params["iou_threshold"], params["post_nms_top_n"]
    return bm.hard_nms(order[passes[order]], boxes, threshold, limit, convention, one)


@bm.quietly
def evaluate_proposals(case):
    params, inputs = case["params"], case["inputs"]
    boxes = decoded_boxes(case)
    stored, scores = (
        channels_last(array, params["layout"]).reshape(boxes.shape[:2])
        for array in (inputs["scores"]["data"], bm.real(inputs["scores"]))
    )
    pairs = [
        (image, candidate)
        for image, info in enumerate(bm.real(inputs["image_info"]))
        for candidate in propose(scores[image], boxes[image], info, params)
    ]
    images, kept = np.array(pairs, np.int32).reshape(-1, 2).T
    return {
        "scores": stored[images, kept],
        "boxes": bm.store(boxes[images, kept], case["outputs"]["boxes"], params["convention"]),
        "batch_index": images,
    }


def make_proposal_case(dtype, scores, deltas, anchors, info, **params):
    """From real values in NHWC order."""
    params = {
        "convention": "caffe2",
        "layout": "NHWC",
        "stride": (16, 16),
        "pre_nms_top_n": 6000,
        "post_nms_top_n": 300,
        "iou_threshold": 0.7,
        "min_size": 16,
        "image_scale": 1,
        "correct_transform_coords": False,
        **params,
    }
    if params["layout"] == "NCHW":
        scores, deltas = (np.ascontiguousarray(x.transpose(0, 3, 1, 2)) for x in (scores, deltas))
    score_spec, box_spec = bm.encoding(dtype, 1 / 250, 3), bm.box_encoding(dtype)
    delta_scale = float(F(max(np.abs(deltas).max(initial=0), 0.01) / 120))
    return {
        "op": "generate_proposals",
        "params": params,
        "inputs": {
            "scores": bm.tensor(scores, score_spec),
            "deltas": bm.tensor(deltas, bm.encoding(dtype, delta_scale, 125)),
            "anchors": bm.tensor(anchors, bm.encoding(dtype, 0.125, quantized="QSYMM16")),
            "image_info": bm.tensor(info, box_spec),
        },
        "outputs": {"scores": score_spec, "boxes": box_spec, "batch_index": bm.INDEX},
    }


def proposal_case(rng, dtype, shape, spread=0.3, **params):
    images, height, width, count = shape
    stride = params.setdefault("stride", (8, 6.5))
    reach = rng.uniform(3, 30, (count, 2))
    info = np.multiply([height + 1, width + 1], stride) * rng.uniform(0.7, 1.2, (images, 2))
    deltas = rng.normal(0, spread, (images, height, width, 4 * count))
    scores = rng.uniform(-0.01, 1, shape)
    params = {"min_size": 5, "iou_threshold": 0.5, **params}
    return make_proposal_case(dtype, scores, deltas, np.hstack([-reach, reach]), info, **params)


def on_threshold_cases(rng, convention):
    """A row of equal squares, whose IoUs and sides meet the thresholds exactly."""
    side = 12 - bm.one_of(convention)
    shape = (1, 1, 40, 1)
    for threshold, min_size in ((0.5, 0), (0.2, 0), (0, 0), (1, 0), (0.6, 12)):
        yield make_proposal_case(
            "F32",
            rng.random(shape),
            np.zeros((1, 1, 40, 4)),
            [[0, 0, side, side]],
            [[100, 400]],
            convention=convention,
            stride=(4, 4),
            iou_threshold=threshold,
            min_size=min_size,
            correct_transform_coords=convention != "nnapi",
        )


def proposal_cases(rng):
    kinds = itertools.product(bm.DATA_TYPES, bm.CONVENTIONS, ("NHWC", "NCHW"))
    for dtype, convention, layout in kinds:
        yield proposal_case(
            rng,
            dtype,
            rng.integers((1, 2, 2, 1), (3, 6, 6, 4)),
            convention=convention,
            layout=layout,
            pre_nms_top_n=int(rng.choice([-1, 7, 30])),
            post_nms_top_n=int(rng.choice([-1, 4, 300])),
            min_size=float(rng.uniform(0, 20)),
            image_scale=float(rng.uniform(0.5, 1.5)),
            correct_transform_coords=bool(rng.integers(2)),
        )
    for convention in bm.CONVENTIONS:
        yield from on_threshold_cases(rng, convention)
        # Deltas past the limit, and numbers that are not finite.
        for dtype in ("F32", "F16"):
            case = proposal_case(rng, dtype, (1, 4, 5, 3), convention=convention, min_size=0)
            bm.sprinkle(rng, case["inputs"]["scores"], bm.NON_FINITE, 0.2)
            bm.sprinkle(rng, case["inputs"]["deltas"], [*bm.NON_FINITE, 4.5, 200, -200], 0.1)
            yield case
        case = proposal_case(rng, "F32", (1, 3, 3, 2), convention=convention)
        case["inputs"]["deltas"]["data"][..., 2::4] = 5
        case["inputs"]["image_info"]["data"][:] = 30000
        yield case
        yield proposal_case(rng, "QASYMM8", (2, 3, 3, 2), convention=convention, min_size=5000)

    # Areas that overflow.
    case = proposal_case(rng, "F32", (1, 4, 5, 3), convention="nnapi", stride=(1e19, 1e19))
    case["inputs"]["anchors"]["data"] *= 1e18
    yield case
    case = proposal_case(rng, "F32", (1, 4, 5, 3), pre_nms_top_n=25)
    bm.sprinkle(rng, case["inputs"]["scores"], [0.0, -0.0, -1e-41, 1e-41], 1)
    yield case
    # An image with nothing, between two that have something.
    case = proposal_case(rng, "F32", (3, 3, 3, 2), convention="acl", post_nms_top_n=4)
    case["inputs"]["scores"]["data"][1] = np.nan
    yield {**case, "constant": ["anchors", "image_info"]}
    yield {**proposal_case(rng, "F32", (1, 1, 1, 1), min_size=0), "constant": list(case["inputs"])}
    yield proposal_case(rng, "F32", (1, 0, 3, 2))
    yield proposal_case(rng, "F32", (0, 2, 3, 2))
    # Just enough for a merge and a second window.
    yield proposal_case(rng, "QASYMM8", (1, 13, 20, 4), pre_nms_top_n=560, iou_threshold=0.2)

    # Each box is too close to the next alone, so every choice hangs on the one before.
    limits = {"pre_nms_top_n": -1, "post_nms_top_n": -1, "iou_threshold": 0.5, "min_size": 0}
    chain = make_proposal_case(
        "F32",
        np.linspace(1, 0.1, 2500).reshape(1, 1, -1, 1),
        np.zeros((1, 1, 2500, 4)),
        np.array([[0, 0, 63, 63]]),
        [[100, 50000]],
        **limits,
    )
    yield {**chain, "large": True}

    for dtype, shape, pre, post, threshold, convention in (
        ("F32", (2, 38, 50, 9), 6000, 300, 0.7, "caffe2"),
        ("QASYMM8", (2, 37, 51, 9), 6000, 2000, 0.3, "nnapi"),
        ("F16", (1, 41, 33, 7), -1, -1, 0.6, "caffe2"),
        ("QASYMM8_SIGNED", (1, 70, 60, 9), 700, -1, 0.9, "caffe2"),
        ("F32", (3, 32, 32, 2), 1025, 1024, 1, "nnapi"),
    ):
        limits = {"pre_nms_top_n": pre, "post_nms_top_n": post, "iou_threshold": threshold}
        yield {**proposal_case(rng, dtype, shape, convention=convention, **limits), "large": True}


OPERATORS = {
    "compute_all_anchors": (anchor_cases, evaluate_anchors),
    "bbox_transform": (transform_cases, evaluate_transform),
    "generate_proposals": (proposal_cases, evaluate_proposals),
}

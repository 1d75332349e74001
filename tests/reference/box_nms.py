"""box_nms_limit."""

import itertools

import numpy as np

from . import box_math as bm
from .box_math import F


def suppress(scores, boxes, params):
    """Yields (row, final score) in the order of keeping."""
    convention, method = params["convention"], params["method"]
    rows = np.flatnonzero((scores > F(params["score_threshold"])) & ~np.isnan(boxes).any(1))
    scores = scores[rows]
    while len(rows):
        best = np.argmax(scores)
        yield rows[best], scores[best]
        overlap = bm.iou(boxes[rows[best]], boxes[rows], bm.one_of(convention))
        close = bm.too_close(overlap, params["iou_threshold"], convention)
        if method == "linear":
            scores = bm.flush(scores * np.where(close, 1 - overlap, F(1)))
        if method == "gaussian":
            scores = bm.flush(scores * bm.exp(-overlap * overlap / F(params["sigma"])))
        stays = (scores >= F(params["min_score"])) & ~(close & (method == "hard"))
        stays[best] = False
        rows, scores = rows[stays], scores[stays]


@bm.quietly
def evaluate(case):
    params, inputs = case["params"], case["inputs"]
    scores, batch_index = bm.real(inputs["scores"]), inputs["batch_index"]["data"]
    boxes = bm.real(inputs["boxes"]).reshape(*scores.shape, 4)
    found = []
    for _, run in itertools.groupby(range(len(scores)), lambda row: batch_index[row]):
        rows = list(run)
        own = [
            (rows[row], column, score)
            for column in range(params["first_class"], scores.shape[1])
            for row, score in suppress(scores[rows, column], boxes[rows, column], params)
        ]
        best = bm.ranked(np.arange(len(own)), np.array([score for *_, score in own]))
        found += [own[i] for i in sorted(bm.cut(best, params["max_detections"]))]
    rows, columns = np.array([item[:2] for item in found], np.int32).reshape(-1, 2).T
    final = [score for *_, score in found]
    return {
        "scores": bm.store(final, case["outputs"]["scores"], params["convention"]),
        "boxes": inputs["boxes"]["data"].reshape(boxes.shape)[rows, columns],
        "classes": columns,
        "batch_index": batch_index[rows],
    }


def make_case(rng, dtype, batch_index, columns, extent=30, **params):
    rows = len(batch_index)
    score_spec, box_spec = bm.encoding(dtype, 0.01, 20), bm.box_encoding(dtype)
    # Coarse values, for tied scores, boxes without area and IoUs on the threshold.
    scores = rng.integers(-4, 21, (rows, columns)) / 20
    boxes = np.rint(bm.random_boxes(rng, (rows, columns), extent, 30) / 5) * 5
    return {
        "params": {
            "convention": "caffe2",
            "first_class": int(rng.integers(2)),
            "score_threshold": 0.1,
            "method": "hard",
            "iou_threshold": 0.25,
            "sigma": 0.4,
            "min_score": float(rng.choice([0, 0.2])),
            "max_detections": int(rng.choice([-1, 3, 11])),
            **params,
        },
        "inputs": {
            "scores": bm.tensor(scores, score_spec),
            "boxes": bm.tensor(boxes.reshape(rows, 4 * columns), box_spec),
            "batch_index": bm.index_tensor(batch_index),
        },
        "outputs": {
            "scores": score_spec,
            "boxes": box_spec,
            "classes": bm.INDEX,
            "batch_index": bm.INDEX,
        },
    }


def cases(rng):
    methods = ("hard", "linear", "gaussian")
    for dtype, convention, method in itertools.product(bm.DATA_TYPES, bm.CONVENTIONS, methods):
        batch_index = np.repeat([2, 0, 7], rng.integers(0, 9, 3))
        yield make_case(rng, dtype, batch_index, 2, convention=convention, method=method)
    for method in methods:
        negative = {"score_threshold": -1, "min_score": -1, "max_detections": 16}
        case = make_case(rng, "F32", [0] * 12, 2, 10, method=method, first_class=0, **negative)
        case["inputs"]["scores"]["data"] -= 0.8
        yield case
        case = make_case(rng, "F32", [0] * 20, 2, method=method, max_detections=-1)
        bm.sprinkle(rng, case["inputs"]["scores"], bm.NON_FINITE, 0.2)
        bm.sprinkle(rng, case["inputs"]["boxes"], [*bm.NON_FINITE, 3e38])
        yield case
    case = make_case(rng, "F32", [0] * 12, 2, score_threshold=-1, min_score=0, max_detections=5)
    bm.sprinkle(rng, case["inputs"]["scores"], [0.0, -0.0], 1)
    yield case
    # More images than lanes, one of them in two places.
    yield make_case(rng, "F32", np.repeat([*range(10), -5, 3], 2), 2, max_detections=1)
    yield make_case(rng, "QASYMM8", [0] * 5, 3, score_threshold=9)
    yield make_case(rng, "F32", [], 3)
    yield make_case(rng, "F32", [0] * 3, 1, first_class=1)
    yield make_case(rng, "F16", [0] * 270, 1, first_class=0, max_detections=3)

    detector = np.repeat([0, 1, 2], [300, 1, 290])
    yield {**make_case(rng, "QASYMM8", detector, 21, 200, max_detections=100), "large": True}
    yield {**make_case(rng, "F32", detector, 5, 200, method="gaussian"), "large": True}
    # Keeps more than one dispatch picks.
    many = {"first_class": 0, "max_detections": -1, "score_threshold": -1, "min_score": -1}
    yield {**make_case(rng, "F32", [0] * 5000, 1, 2000, **many), "large": True}


OPERATORS = {"box_nms_limit": (cases, evaluate)}

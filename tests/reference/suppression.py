"""non_max_suppression and class_nms, one pair of boxes at a time."""

import math

import numpy as np

from . import tensor_math as tm
from .tensor_math import F32


def suppression_cases(rng):
    for number, (rows, most) in enumerate(
        [(1, 1), (7, 20), (40, 5), (300, 100), (600, 30), (9, 0)] * 3
    ):
        corners = rng.uniform(0, 8, (rows, 2))
        # Corners come in either order.
        sides = rng.uniform(1, 4, (rows, 2)) * rng.choice([1, 1, -1], (rows, 2))
        inputs = {
            "boxes": tm.given({"dtype": "F32"}, np.hstack([corners, corners + sides])),
            "scores": tm.given({"dtype": "F32"}, rng.permutation(rows) / rows),
        }
        params = {
            "max_output_size": most,
            "iou_threshold": tm.pick(rng, (0.25, 0.5, 1.0)),
            "score_threshold": tm.pick(rng, (-1.0, 0.0, 0.5)),
            "sigma": 0.5 * (number >= 12),
        }
        outputs = {
            "indices": {"dtype": "S32"},
            "scores": {"dtype": "F32"},
            "count": {"dtype": "S32"},
        }
        case = tm.make_case("non_max_suppression", inputs, None, **params)
        yield case | {
            "outputs": outputs,
            "large": rows > 99,
            "tolerance": {"scores": {"rel": 1e-5}},
        }


def overlap(a, b):
    a, b = np.sort(a.reshape(2, 2), 0), np.sort(b.reshape(2, 2), 0)
    shared = np.maximum(np.minimum(a[1], b[1]) - np.maximum(a[0], b[0]), F32(0)).prod()
    return shared / ((a[1] - a[0]).prod() + (b[1] - b[0]).prod() - shared) if shared else 0


def non_max_suppression(case):
    boxes, params = case["inputs"]["boxes"]["data"], case["params"]
    pending, most = (
        dict(enumerate(case["inputs"]["scores"]["data"].tolist())),
        params["max_output_size"],
    )
    indices, scores, count = np.zeros(most, np.int32), np.zeros(most, F32), 0
    while count < most and pending and max(pending.values()) > params["score_threshold"]:
        best = indices[count] = max(pending, key=pending.get)
        scores[count] = pending.pop(best)
        count += 1
        for row in list(pending):
            iou = float(overlap(boxes[row], boxes[best]))
            if iou >= params["iou_threshold"]:
                del pending[row]
            elif params["sigma"]:
                pending[row] *= math.exp(-iou * iou / 2 / params["sigma"])
    return {"indices": indices, "scores": scores, "count": np.int32(count)}


def class_cases(rng):
    real = {"dtype": "F32"}
    for images, classes, rows, most in [
        (1, 1, 1, 1),
        (2, 3, 20, 4),
        (1, 2, 90, 500),
        (3, 1, 7, 0),
    ] * 3:
        corners = rng.uniform(0, 8, (images, rows, 2))
        sides = rng.uniform(1, 4, corners.shape) * rng.choice([1, 1, -1], corners.shape)
        inputs = {
            "boxes": tm.given(real, np.dstack([corners, corners + sides])),
            "scores": tm.given(real, rng.integers(-4, 12, (images, classes, rows)) / 8),
            "iou_threshold": tm.given(real, tm.pick(rng, (0, 0.25, 0.5))),
        }
        if tm.coin(rng):
            inputs["score_threshold"] = tm.given(real, [0.5])
        if tm.coin(rng):
            inputs["limit"] = tm.given({"dtype": "S64"}, tm.pick(rng, (-1, 2, 2**40)))
        params = {"max_per_class": most} | ({"rows": 5} if tm.coin(rng) else {})
        outputs = {"selected": {"dtype": "S64"}, "count": {"dtype": "S32"}}
        yield tm.make_case("class_nms", inputs, None, **params) | {"outputs": outputs}


def class_nms(case):
    given, params = {role: spec["data"] for role, spec in case["inputs"].items()}, case["params"]
    boxes, scores = given["boxes"], given["scores"]
    capacity = min(params["max_per_class"], scores.shape[2])
    most, selected = min(capacity, given.get("limit", capacity)), []
    for image, label in np.ndindex(*scores.shape[:2]):
        kept = []
        for row in np.argsort(-scores[image, label], kind="stable"):
            overlaps = (overlap(boxes[image, row], boxes[image, other]) for other in kept)
            passes = scores[image, label, row] > given.get("score_threshold", -np.inf)
            if (
                len(kept) < most
                and passes
                and all(iou <= given["iou_threshold"] for iou in overlaps)
            ):
                kept.append(row)
        selected += [(image, label, row) for row in kept]
    rows = params.get("rows", scores.shape[0] * scores.shape[1] * capacity)
    filled = (selected + [(0, 0, 0)] * rows)[:rows]
    return {"selected": np.reshape(filled, (rows, 3)), "count": min(len(selected), rows)}


OPERATORS = {
    "non_max_suppression": (suppression_cases, non_max_suppression),
    "class_nms": (class_cases, class_nms),
}

"""non_max_suppression, one pair of boxes at a time."""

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


OPERATORS = {"non_max_suppression": (suppression_cases, non_max_suppression)}

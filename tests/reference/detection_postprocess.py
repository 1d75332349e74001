"""detection_postprocess, which decodes in binary64 as TensorFlow Lite does."""

import itertools

import numpy as np

from . import box_math as bm
from .box_math import F


def decode(encodings, anchors, box_scale):
    steps = encodings[:, :4].astype(np.float64) / F(box_scale)
    centre = (steps[:, :2] * anchors[:, 2:] + anchors[:, :2]).astype(F)
    reach = (0.5 * np.exp(steps[:, 2:]) * anchors[:, 2:]).astype(F)
    return np.hstack([centre - reach, centre + reach])


def best_classes(scores, count):
    """A partial sort through a heap with the worst on top, which decides the order of ties."""
    scores = [(not np.isnan(score), np.nan_to_num(float(score))) for score in scores]
    heap = list(range(count))

    def settle(top, size, label):
        path = [top]
        while 2 * path[-1] + 1 < size:
            children = [child for child in (2 * path[-1] + 2, 2 * path[-1] + 1) if child < size]
            path.append(min(children, key=lambda child: scores[heap[child]]))
        labels = [heap[place] for place in path[1:]]
        labels.insert(sum(scores[other] <= scores[label] for other in labels), label)
        for place, other in zip(path, labels, strict=True):
            heap[place] = other

    for top in reversed(range(count // 2)):
        settle(top, count, heap[top])
    for label in range(count, len(scores)):
        if scores[label] > scores[heap[0]]:
            settle(0, count, label)
    for size in reversed(range(1, count)):
        label, heap[size] = heap[size], heap[0]
        settle(0, size, label)
    return heap


def suppress(scores, boxes, limit, params):
    passing = np.flatnonzero((scores >= F(params["score_threshold"])) & ~np.isnan(boxes).any(1))
    order = bm.ranked(passing, scores)
    return bm.hard_nms(order, boxes, params["iou_threshold"], limit, "caffe2", F(0))


def detect(scores, boxes, params):
    """Returns {slot: (anchor, class)} and the count."""
    most, per_detection = params["max_detections"], params["max_classes_per_detection"]
    if params["use_regular_nms"]:
        found = [
            (anchor, label)
            for label in range(scores.shape[1])
            for anchor in suppress(scores[:, label], boxes, params["detections_per_class"], params)
        ]
        found = sorted(found, key=lambda pair: -scores[pair])[:most]
        return dict(enumerate(found)), len(found)
    kept = suppress(np.fmax.reduce(scores, 1), boxes, most, params)
    slots = {
        place * per_detection + i: (anchor, label)
        for place, anchor in enumerate(kept)
        for i, label in enumerate(best_classes(scores[anchor], min(per_detection, scores.shape[1])))
    }
    return slots, len(kept)


@bm.quietly
def evaluate(case):
    params = case["params"]
    encodings, scores, anchors = (
        bm.real(case["inputs"][role]) for role in ("box_encodings", "scores", "anchors")
    )
    scores = scores[..., -params["num_classes"] :]
    shape = (len(scores), params["max_detections"] * params["max_classes_per_detection"])
    out = {
        "boxes": np.zeros((*shape, 4), F),
        "classes": np.zeros(shape, F),
        "scores": np.zeros(shape, F),
        "count": np.zeros(len(scores), F),
    }
    for image in range(len(scores)):
        boxes = decode(encodings[image], anchors, params["box_scale"])
        slots, out["count"][image] = detect(scores[image], boxes, params)
        for slot, (anchor, label) in slots.items():
            out["boxes"][image, slot] = boxes[anchor]
            out["classes"][image, slot] = label
            out["scores"][image, slot] = scores[image, anchor, label]
    return out


def make_case(rng, dtype, images, anchors, classes, levels=12, **params):
    """Scores take few `levels`, so that many tie."""
    scores = rng.integers(0, levels, (images, anchors, classes + rng.integers(2))) / levels
    encodings = rng.normal(0, 2, (images, anchors, rng.choice([4, 4, 7])))
    centres_and_sides = rng.uniform([0, 0, 0.1, 0.1], [1, 1, 0.8, 0.8], (anchors, 4))
    return {
        "op": "detection_postprocess",
        "params": {
            "max_detections": int(rng.integers(3, 12)),
            "max_classes_per_detection": 1,
            "detections_per_class": int(rng.choice([2, 100])),
            "use_regular_nms": False,
            "score_threshold": 0.25,
            "iou_threshold": 0.3,
            "num_classes": classes,
            "box_scale": (10, 9, 5, 4.7),
            **params,
        },
        "inputs": {
            "box_encodings": bm.tensor(encodings, bm.encoding(dtype, 0.07, 130)),
            "scores": bm.tensor(scores, bm.encoding(dtype, 1 / 256)),
            "anchors": bm.tensor(centres_and_sides, bm.encoding(dtype, 0.0041, 2)),
        },
        "outputs": {role: {"dtype": "F32"} for role in ("boxes", "classes", "scores", "count")},
        "constant": ["anchors"],
    }


def cases(rng):
    for dtype, regular in itertools.product(bm.DATA_TYPES, (False, True)):
        yield make_case(rng, dtype, 2, int(rng.integers(5, 40)), 3, use_regular_nms=regular)
    for per_detection, classes in ((2, 5), (3, 2), (5, 11), (8, 9)):
        yield make_case(rng, "QASYMM8", 1, 20, classes, 4, max_classes_per_detection=per_detection)
    for regular in (False, True):
        mode = {"use_regular_nms": regular, "max_classes_per_detection": 2}
        case = make_case(rng, "F32", 1, 30, 3, **mode)
        bm.sprinkle(rng, case["inputs"]["scores"], bm.NON_FINITE, 0.1)
        bm.sprinkle(rng, case["inputs"]["box_encodings"], [*bm.NON_FINITE, 900, -900])
        yield case
        yield make_case(rng, "F32", 1, 9, 2, score_threshold=2, **mode)
        # So little work that one work-group covers several images, and more than there are.
        yield make_case(rng, "F32", 3, 2, 2, max_detections=2, **mode)
        yield make_case(rng, "F32", 2, 0, 2, **mode)
        ssd = make_case(
            rng, "QASYMM8", 1, 1917, 90, 256, use_regular_nms=regular, max_detections=20
        )
        yield {**ssd, "large": True}
    # Keeps more than one dispatch picks.
    many = {"max_detections": 4000, "iou_threshold": 0.9, "score_threshold": 0}
    yield {**make_case(rng, "F32", 1, 5000, 1, 9999, **many), "large": True}


OPERATORS = {"detection_postprocess": (cases, evaluate)}

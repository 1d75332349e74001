"""Tensors and box geometry for the detection references, in binary32."""

import numpy as np

from .tensor_math import storage

F = np.float32
DATA_TYPES = ("F32", "F16", "QASYMM8", "QASYMM8_SIGNED")
CONVENTIONS = ("caffe2", "nnapi")
INDEX = {"dtype": "S32"}
NON_FINITE = (np.nan, np.inf, -np.inf)


def quietly(function):
    def call(*args):
        with np.errstate(all="ignore"):
            return function(*args)

    return call


def encoding(dtype, scale, zero_point=0, quantized=None):
    """`zero_point` is given for uint8. `quantized` is the type to go with 8-bit data."""
    if dtype.startswith("F"):
        return {"dtype": dtype}
    dtype = quantized or dtype
    shift = 128 if dtype == "QASYMM8_SIGNED" else 0
    return {"dtype": dtype, "scale": scale, "zero_point": zero_point - shift}


def box_encoding(dtype):
    return encoding(dtype, 0.125, quantized="QASYMM16")


@quietly
def store(values, spec, convention="caffe2"):
    kind = storage(spec["dtype"])
    values = np.asarray(values, F)
    if "scale" not in spec:
        return values.astype(kind)
    steps = np.where(np.isnan(values), F(0), values / F(spec["scale"]))
    exact = (steps + F(spec.get("zero_point", 0))).astype(np.float64)
    rounded = np.trunc(exact + np.copysign(0.5, exact)) if convention == "nnapi" else np.rint(exact)
    return np.clip(rounded, np.iinfo(kind).min, np.iinfo(kind).max).astype(kind)


def tensor(values, spec):
    return {**spec, "shape": list(np.shape(values)), "data": store(values, spec)}


def index_tensor(values):
    return {**INDEX, "shape": [len(values)], "data": np.array(values, np.int32)}


def real(spec):
    values = spec["data"].astype(F)
    return (values - F(spec.get("zero_point", 0))) * F(spec["scale"]) if "scale" in spec else values


def sprinkle(rng, spec, values, share=0.05):
    """Overwrites some of a float tensor's elements."""
    hit = rng.random(spec["data"].shape) < share
    spec["data"][hit] = rng.choice(values, np.count_nonzero(hit))


def random_boxes(rng, shape, extent, side):
    corner = rng.uniform(0, extent, (*shape, 2))
    return np.concatenate([corner, corner + rng.uniform(0, side, (*shape, 2))], -1)


def flush(values):
    return np.where(np.abs(values) <= np.finfo(F).tiny, 0 * values, values)


def exp(values):
    return flush(np.exp(values.astype(np.float64)).astype(F))


def one_of(convention):
    return F(convention != "nnapi")


def sides(boxes, one):
    return boxes[..., 2:] - boxes[..., :2] + one


def iou(box, others, one):
    x1, y1, x2, y2 = others.T
    width = np.maximum(np.minimum(x2, box[2]) - np.maximum(x1, box[0]) + one, 0)
    height = np.maximum(np.minimum(y2, box[3]) - np.maximum(y1, box[1]) + one, 0)
    shared = width * height
    joint = sides(box, one).prod() + (x2 - x1 + one) * (y2 - y1 + one) - shared
    return np.where(joint > 0, shared / joint, F(0))


def too_close(overlap, threshold, convention):
    return overlap >= F(threshold) if convention == "nnapi" else overlap > F(threshold)


def ranked(indices, scores):
    return indices[np.argsort(-scores[indices], kind="stable")]


def cut(items, limit):
    return items if limit < 0 else items[:limit]


def hard_nms(order, boxes, threshold, limit, convention, one):
    """Keeps each box in turn, unless it is too close to one that was kept before."""
    kept = np.empty(len(order), np.intp)
    kept_boxes = np.empty((len(order), 4), F, order="F")
    count = 0
    for index in order:
        if count == limit:
            break
        if not too_close(iou(boxes[index], kept_boxes[:count], one), threshold, convention).any():
            kept[count], kept_boxes[count] = index, boxes[index]
            count += 1
    return kept[:count]

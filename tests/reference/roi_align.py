"""roi_align, sample by sample."""

import itertools

import numpy as np

from . import box_math as bm
from .box_math import F


def axis_samples(low, high, axis, size, params):
    """For each bin and sample: two pixels, their two weights, and whether the sample counts."""
    offset, bins = F(0.5 * params["aligned"]), params["output_size"][axis]
    start, stop = (edge * F(params["spatial_scale"][axis]) - offset for edge in (low, high))
    step = (stop - start if params["aligned"] else max(stop - start, F(1))) / F(bins)
    count = params["sampling_ratio"][axis] or max(int(np.ceil(step)), 1)
    within = (np.arange(count, dtype=F) + F(0.5)) / F(count)
    position = start + step * (np.arange(bins, dtype=F)[:, None] + within)
    counts = ((position >= -1) & (position <= size)) | (params["convention"] == "nnapi")
    position = np.clip(position, F(0), F(size - 1))
    pixel = position.astype(np.intp)
    fraction = position - pixel.astype(F)
    return (pixel, np.minimum(pixel + 1, size - 1)), (1 - fraction, fraction), counts


def pool(image, box, params):
    ys, y_weights, y_counts = axis_samples(box[1], box[3], 0, image.shape[0], params)
    xs, x_weights, x_counts = axis_samples(box[0], box[2], 1, image.shape[1], params)
    total = F(0)
    for i, j in itertools.product(range(y_counts.shape[1]), range(x_counts.shape[1])):
        value = F(0)
        for a, b in itertools.product((0, 1), repeat=2):
            weight = np.outer(y_weights[a][:, i], x_weights[b][:, j])
            value = value + weight[..., None] * image[np.ix_(ys[a][:, i], xs[b][:, j])]
        total = total + np.where(np.outer(y_counts[:, i], x_counts[:, j])[..., None], value, F(0))
    return total / F(y_counts.shape[1] * x_counts.shape[1])


def evaluate(case):
    params, inputs = case["params"], case["inputs"]
    planar = params["layout"] == "NCHW"
    levels = [bm.real(level) for level in (inputs["input"], *inputs.get("coarser", ()))]
    levels = [level.transpose(0, 2, 3, 1) if planar else level for level in levels]
    images, boxes = levels[0], bm.real(inputs["boxes"])
    wanted = int(inputs["count"]["data"]) if "count" in inputs else len(boxes)
    output = np.zeros((len(boxes), *params["output_size"], images.shape[3]), F)
    for row, image in enumerate(inputs["batch_index"]["data"]):
        if 0 <= image < len(images) and np.isfinite(boxes[row]).all() and row < wanted:
            area = (boxes[row, 2:] - boxes[row, :2]).prod()
            level = sum(int(area >= size**2) for size in params.get("level_sizes", ()))
            scale = [scale / 2**level for scale in params["spatial_scale"]]
            output[row] = pool(levels[level][image], boxes[row], params | {"spatial_scale": scale})
    output = output.transpose(0, 3, 1, 2) if planar else output
    return {"output": bm.store(output, case["outputs"]["output"], params["convention"])}


def make_case(rng, dtype, shape, boxes, **params):
    params = {
        "convention": "caffe2",
        "layout": "NHWC",
        "output_size": (2, 3),
        "spatial_scale": (0.25, 0.3),
        "sampling_ratio": (0, 0),
        "aligned": bool(rng.integers(2)),
        **params,
    }
    values = rng.uniform(-4, 8, shape)
    values = values.transpose(0, 3, 1, 2) if params["layout"] == "NCHW" else values
    return {
        "params": params,
        "inputs": {
            "input": bm.tensor(values, bm.encoding(dtype, 0.05, 90)),
            "boxes": bm.tensor(boxes, bm.box_encoding(dtype)),
            "batch_index": bm.index_tensor(rng.integers(0, shape[0], len(boxes))),
        },
        "outputs": {"output": bm.encoding(dtype, 0.04, 70)},
    }


def cases(rng):
    kinds = itertools.product(bm.DATA_TYPES, bm.CONVENTIONS, ("NHWC", "NCHW"))
    for dtype, convention, layout in kinds:
        # Some boxes leave the input, and one is inside out.
        boxes = bm.random_boxes(rng, [4], 45, 28) - 10
        boxes[0] = boxes[0, [2, 3, 0, 1]]
        channels = int(rng.integers(9, 20))
        ratio = [(0, 0), (2, 3), (0, 1)][rng.integers(3)]
        options = {"convention": convention, "layout": layout, "sampling_ratio": ratio}
        yield make_case(rng, dtype, (2, 7, 9, channels), boxes, **options)
    for convention in bm.CONVENTIONS:
        # Samples exactly on -1 and on the size, and just past them.
        edges = {"spatial_scale": (1, 1), "output_size": (9, 9), "aligned": True}
        yield make_case(rng, "F32", (1, 4, 4, 1), [[-3, -3, 6, 6]], convention=convention, **edges)
        # Means that lie half way between two stored values.
        case = make_case(
            rng, "QASYMM8", (1, 4, 4, 8), [[0, 0, 9, 9]], convention=convention, **edges
        )
        case["inputs"]["input"]["scale"], case["outputs"]["output"]["scale"] = 0.25, 0.5
        yield case
        # Many samples to a bin. Those outside the input are summed in another order.
        boxes = [[2, 3, 70, 60], [-300, -90, 200, 150], [-400, 5, -100, 30], [500, 9, 900, 300]]
        case = make_case(rng, "F32", (1, 18, 24, 2), boxes, convention=convention)
        case["inputs"]["input"]["data"] += 4  # no cancellation, so a relative bound holds
        yield {**case, "tolerance": {"output": {"rel": 1e-4}}}

    case = make_case(rng, "F32", (2, 5, 5, 3), bm.random_boxes(rng, [8], 10, 10))
    case["inputs"]["batch_index"]["data"][:4] = [-1, 2, 2**31 - 1, -(2**31)]
    case["inputs"]["boxes"]["data"][[4, 5, 6], [0, 2, 1]] = bm.NON_FINITE
    yield case
    for dtype in ("F32", "QASYMM8"):
        boxes = [[1, 2, 1 + side, 2 + side] for side in (3, 8, 7.875, 16, 30, 12, 5)]
        case = make_case(rng, dtype, (2, 8, 12, 5), boxes, level_sizes=(8, 16))
        coarser = [make_case(rng, dtype, (2, *size, 5), boxes) for size in ((4, 6), (2, 3))]
        case["inputs"]["coarser"] = [level["inputs"]["input"] for level in coarser]
        case["inputs"]["count"] = {"dtype": "S32", "shape": [], "data": np.array(6, np.int32)}
        yield case
    yield make_case(rng, "F16", (1, 1, 1, 8), [[0, 0, 9, 9]])
    yield make_case(rng, "F32", (1, 3, 3, 2), np.zeros((0, 4)))
    boxes = bm.random_boxes(rng, [50], 100, 50)
    yield {**make_case(rng, "QASYMM8", (2, 38, 50, 64), boxes, output_size=(7, 7)), "large": True}


OPERATORS = {"roi_align": (cases, evaluate)}

"""convert_frame as two matrix products on whole planes; decode_yolo; select_objects."""

import itertools
from fractions import Fraction

import numpy as np

from . import box_math as bm
from .box_math import F

PACKED = ("rgb", "bgr", "rgba", "bgra", "argb", "abgr")
FORMATS = (*PACKED, "grey", "nv12", "nv21", "i420", "yv12", "yuyv", "uyvy")
FITS = ("stretch", "letterbox", "corner")
STORAGE = {"U8": np.uint8, "S8": np.int8, "QASYMM8": np.uint8, "QASYMM8_SIGNED": np.int8}


def plane_shapes(name, width, height):
    """Rows, and bytes in a row."""
    across, down = (width + 1) // 2, (height + 1) // 2
    if name in PACKED:
        return [(height, width * len(name))]
    if name in ("yuyv", "uyvy"):
        return [(height, across * 4)]
    chroma = {"g": [], "n": [(down, 2 * across)]}.get(name[0], [(down, across)] * 2)
    return [(height, width), *chroma]


def components(frame, params):
    """Three arrays with a value for every pixel."""
    name, width, height = params["pixel_format"], params["width"], params["height"]
    planes, end = [], 0
    for index, (rows, size) in enumerate(plane_shapes(name, width, height)):
        start = params["offsets"][index] if "offsets" in params else end
        stride = params["strides"][index] if "strides" in params else size
        planes.append(frame.ravel()[start + stride * np.arange(rows)[:, None] + np.arange(size)])
        end = start + stride * rows
    if name in PACKED:
        return [planes[0][:, name.index(colour) :: len(name)] for colour in "rgb"]
    if name == "grey":
        return planes * 3
    if len(planes) == 1:
        luma = planes[0][:, name.index("y") :: 2]
        chroma = [planes[0][:, name.index(part) :: 4] for part in "uv"]
    else:
        luma, *chroma = planes
        chroma = chroma if len(chroma) == 2 else [chroma[0][:, 0::2], chroma[0][:, 1::2]]
        chroma = [part.repeat(2, 0) for part in chroma[:: -1 if name in ("nv21", "yv12") else 1]]
    return [part[:height, :width] for part in (luma, *(part.repeat(2, 1) for part in chroma))]


def weights(source, size):
    """[size, source], whose rows add up to 4096."""
    step = source * 65536 // size
    length = max(step // 256, 256)
    centres = (np.arange(size) * step + step // 2) // 256
    starts = np.clip(centres - length // 2, 0, source * 256 - length)
    covered = np.clip(np.arange(source + 1) * 256 - starts[:, None], 0, length)
    return np.diff(np.minimum(covered * -(-(2**30) // length) // 2**18, 4096))


def colour_matrix(params):
    """Real coefficients, and the components' values for black."""
    colours = params.get("colours", "rgb")
    if params["pixel_format"] in (*PACKED, "grey"):
        matrix, black, grey = np.eye(3), [0, 0, 0], [[0.299, 0.587, 0.114]]
    else:
        red, blue = (0.2126, 0.0722) if params.get("matrix") == "bt709" else (0.299, 0.114)
        luma = np.array([red, 1 - red - blue, blue])
        encode = np.array(
            [luma, ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)]
        )
        spans = np.array([255, 255, 255] if params.get("full_range") else [219, 224, 224])
        matrix = np.linalg.inv(encode * spans[:, None] / 255)
        black, grey = [0 if params.get("full_range") else 16, 128, 128], [[255 / spans[0], 0, 0]]
    return {"rgb": matrix, "bgr": matrix[::-1], "grey": np.array(grey)}[colours], np.array(black)


def crop_edges(params, box=None):
    edges = np.array(params.get("crop", (0, 0, params["width"], params["height"])))
    if box is None:
        return edges
    low, high = np.tile(edges[:2], 2), np.tile(edges[2:], 2)
    box = low if np.isnan(box).any() else np.clip(np.rint(box), low, high).astype(int)
    return np.array([*box[:2], *np.maximum(box[2:], box[:2])])


def placement(edges, size, fit):
    """The picture's corner and size in the model's input, as (x, y) pairs."""
    source, room = edges[2:] - edges[:2], np.array(size[::-1])
    if fit == "stretch" or not source.all():
        return 0 * room, room
    scale = min(Fraction(int(to), int(side)) for to, side in zip(room, source, strict=True))
    inner = np.array([max(int(int(side) * scale + Fraction(1, 2)), 1) for side in source])
    return (room - inner) // 2 * (fit == "letterbox"), inner


def levels_of(parts, edges, params):
    matrix, black = colour_matrix(params)
    levels = np.full((*params["output_size"], len(matrix)), params.get("fill", 114))
    left, top, right, bottom = edges
    if right > left and bottom > top:
        (x, y), (width, height) = placement(
            edges, params["output_size"], params.get("fit", FITS[0])
        )
        down, across = weights(bottom - top, height), weights(right - left, width)
        # Doubles hold these sums exactly.
        sums = [down @ part[top:bottom, left:right].astype(float) @ across.T for part in parts]
        means = (np.stack(sums, -1).astype(np.int64) + 2**19) // 2**20
        mixed = (means - 16 * black) @ np.rint(matrix * 2**14).astype(np.int64).T
        levels[y : y + height, x : x + width] = np.clip((mixed + 2**17) // 2**18, 0, 255)
    return levels


def convert_frame(case):
    params, inputs, spec = case["params"], case["inputs"], case["outputs"]["output"]
    parts = components(inputs["frame"]["data"], params)
    boxes = inputs["boxes"]["data"] if "boxes" in inputs else [None]
    levels = np.stack([levels_of(parts, crop_edges(params, box), params) for box in boxes])
    values = (levels.astype(F) - np.array(params.get("mean", 0), F)) / np.array(
        params.get("std", 1), F
    )
    if spec["dtype"] != "F32":
        limits = np.iinfo(STORAGE[spec["dtype"]])
        steps = np.rint(values.astype(float) / float(F(spec.get("scale", 1))))
        values = np.clip(steps + spec.get("zero_point", 0), limits.min, limits.max)
        values = values.astype(limits.dtype)
    return {"output": values.transpose(0, 3, 1, 2) if params.get("layout") == "NCHW" else values}


def decode_yolo(case):
    params = case["params"]
    rows = bm.real(case["inputs"]["input"])[0]
    rows = rows.T if params.get("anchors_last") else rows
    (height, width), unit = params["input_size"], F(params.get("score_scale", 1))
    first = 5 if params["detector"] in ("yolov5", "yolox") else 4
    chances = rows[:, first:][:, : params.get("num_classes")]
    chances = np.where(np.isnan(chances), F(-np.inf), chances)
    classes, boxes = chances.argmax(1), rows[:, :4]
    with np.errstate(all="ignore"):
        scores = chances.max(1) * unit * (rows[:, 4] * unit if first == 5 else F(1))
        if params["detector"] == "yolox":
            cells = [
                (x, y, stride)
                for stride in (8, 16, 32, 64, 128)
                for y, x in np.ndindex(-(-height // stride), -(-width // stride))
            ]
            cells = np.array(cells[: len(rows)], F)
            sizes = np.exp(boxes[:, 2:].astype(float)).astype(F)
            boxes = np.hstack([boxes[:, :2] + cells[:, :2], sizes]) * cells[:, 2:]
        else:
            pixels = boxes * np.array([width, height] * 2, F)
            boxes = np.where((boxes <= 4).all(1, keepdims=True), pixels, boxes)
        boxes = np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2])
    sound = np.isfinite(boxes).all(1) & np.isfinite(scores)
    boxes, scores = np.where(sound[:, None], boxes, F(0)), np.where(sound, scores, F(0))
    spread = boxes + (classes * 4 * max(height, width)).astype(F)[:, None]
    return {
        "boxes": boxes,
        "scores": scores,
        "classes": classes.astype(np.int32),
        "spread_boxes": spread,
    }


def select_objects(case):
    params, inputs = case["params"], {role: spec["data"] for role, spec in case["inputs"].items()}
    edges = crop_edges(params, inputs["crop"][0] if "crop" in inputs else None)
    low, high = np.tile(edges[:2], 2).astype(F), np.tile(edges[2:], 2).astype(F)
    boxes = inputs["boxes"]
    if "input_size" in params:
        corner, inner = placement(edges, params["input_size"], params.get("fit", FITS[0]))
        if params.get("ssd_boxes"):
            boxes = boxes[:, [1, 0, 3, 2]] * np.tile(params["input_size"][::-1], 2).astype(F)
        boxes = (boxes - np.tile(corner, 2).astype(F)) * (
            (high - low) / np.tile(inner, 2).astype(F)
        ) + low
    boxes, found = np.clip(boxes, low, high), []
    for position, score in enumerate(inputs["scores"]):
        index = inputs["indices"][position] if "indices" in inputs else position
        if 0 <= index < len(boxes) and score > 0 and score >= F(params.get("score_threshold", 0)):
            box, number = boxes[index], int(inputs["classes"][index])
            if (box[2:] > box[:2]).all() and number in params.get("classes", [number]):
                found.append((box, score, number, position))
    found = sorted(found, key=lambda entry: -entry[1])[: params["max_objects"]]
    kinds = {"boxes": F, "scores": F, "classes": np.int32, "positions": np.int32}
    results = {
        role: np.array([entry[column] for entry in found], kind)
        for column, (role, kind) in enumerate(kinds.items())
    }
    return results | {"boxes": results["boxes"].reshape(-1, 4)}


def plain(dtype, data):
    return {"dtype": dtype, "shape": list(data.shape), "data": data}


def frame_case(rng, name, width, height, padded, output=None, boxes=None, **params):
    params |= {"pixel_format": name, "width": width, "height": height}
    shapes, size = plane_shapes(name, width, height), 0
    if padded:
        params["strides"] = [row + int(rng.integers(9)) for _, row in shapes]
        params["offsets"] = [0] * len(shapes)
        for index in rng.permutation(len(shapes)):
            params["offsets"][index] = size + int(rng.integers(7))
            rows, row = shapes[index]
            size = params["offsets"][index] + params["strides"][index] * (rows - 1) + row
    size = size or sum(rows * row for rows, row in shapes)
    inputs = {"frame": plain("U8", rng.integers(0, 256, size, np.uint8))}
    if boxes is not None:
        inputs["boxes"] = plain("F32", np.array(boxes, F))
    return {"params": params, "inputs": inputs, "outputs": {"output": output or {"dtype": "U8"}}}


def frame_cases(rng):
    outputs = itertools.cycle(
        [
            ({"dtype": "U8"}, {}),
            ({"dtype": "F32"}, {"mean": [123.7], "std": [58.4]}),
            ({"dtype": "S8"}, {"mean": [128]}),
            ({"dtype": "QASYMM8_SIGNED", "scale": 0.003, "zero_point": -120}, {"std": [255]}),
        ]
    )
    for name, fit in itertools.product(FORMATS, FITS):
        output, params = next(outputs)
        params = params | {
            "fit": fit,
            "output_size": rng.integers(1, 40, 2).tolist(),
            "layout": str(rng.choice(["NHWC", "NCHW"])),
            "colours": str(rng.choice(["rgb", "rgb", "bgr", "grey"])),
            "matrix": str(rng.choice(["bt601", "bt709"])),
            "full_range": bool(rng.integers(2)),
        }
        width, height = rng.integers(1, 70, 2).tolist()
        yield frame_case(rng, name, width, height, rng.integers(3), output, **params)
    yield frame_case(rng, "nv12", 1, 1, False, output_size=(3, 2))
    yield frame_case(rng, "i420", 201, 99, True, output_size=(2, 3), crop=(3, 5, 200, 99))
    scaling = {"mean": (124, 116, 104), "std": (58, 57, -57.5), "fill": 7}
    boxes = [[3.5, 2.5, 20.4, 31], [-9, -9, 99, 99], [9, 9, 5, 20], [np.nan, 0, 9, 9]]
    boxes += [[-np.inf, 30, np.inf, 31], [60, 0, 1e30, 9]]
    for name, fit in zip(("nv21", "yuyv", "bgr"), FITS, strict=True):
        options = scaling | {"fit": fit, "output_size": (9, 12), "crop": (1, 1, 45, 33)}
        yield frame_case(rng, name, 45, 33, True, {"dtype": "F32"}, boxes, **options)
    yield frame_case(rng, "nv12", 1920, 1080, True, output_size=(300, 300)) | {"large": True}


YOLO_OUTPUTS = {
    role: {"dtype": "S32" if role == "classes" else "F32"}
    for role in ("boxes", "scores", "classes", "spread_boxes")
}
OBJECT_OUTPUTS = {
    role: {"dtype": dtype}
    for role, dtype in {
        "boxes": "F32",
        "scores": "F32",
        "classes": "S32",
        "positions": "S32",
    }.items()
}


def yolo_cases(rng):
    kinds = zip(("yolov5", "yolov8", "yolo11", "yolox"), (11, 14, 5, 9), strict=True)
    for (detector, width), dtype in itertools.product(kinds, ("F32", "QASYMM8")):
        rows = rng.uniform(0, 1, (1, 28, width))
        if dtype == "F32":
            rows[0, :9, :4] *= 3 if detector == "yolox" else 40
            rows[0, [9, 10, 11], [0, 2, -1]] = bm.NON_FINITE
        params = {"detector": detector, "input_size": (32, 40), "anchors_last": width in (14, 5)}
        if width == 14:
            params |= {"num_classes": 7, "score_scale": 0.5}
        rows = rows.transpose(0, 2, 1).copy() if params["anchors_last"] else rows
        inputs = {"input": bm.tensor(rows, bm.encoding(dtype, 0.05, 3))}
        yield {"params": params, "inputs": inputs, "outputs": YOLO_OUTPUTS}


def object_cases(rng):
    types = {"F32": F, "S32": np.int32, "S64": np.int64}
    for number, (fit, dtype) in enumerate(itertools.product(FITS, types)):
        corners = rng.uniform(-8, 40, (30, 2))
        boxes = np.hstack([corners, corners + rng.uniform(-2, 20, (30, 2))]).astype(F)
        scores = (rng.integers(0, 9, 30) / 8).astype(F)
        boxes[0, 1] = scores[1] = np.nan
        params = {"width": 101, "height": 57, "fit": fit, "max_objects": (5, 40)[number % 2]}
        params |= {"score_threshold": (0, 0.375, 0.5, 2)[number % 4]}
        params |= [{}, {"input_size": (40, 36)}, {"input_size": (30, 30), "ssd_boxes": True}][
            number % 3
        ]
        inputs = {
            "boxes": plain("F32", boxes / 40 if "ssd_boxes" in params else boxes),
            "scores": plain("F32", scores),
            "classes": plain(dtype, rng.integers(0, 4, 30).astype(types[dtype])),
        }
        if number in (1, 5):
            inputs["indices"] = plain("S32", rng.integers(-2, 32, 30, np.int32))
            params |= {"classes": [3, 1], "crop": (4, 2, 90, 50)}
        if number in (4, 5):
            inputs["crop"] = plain("F32", np.array([[10.5, -3, 44, 51]], F))
        yield {"params": params, "inputs": inputs, "outputs": OBJECT_OUTPUTS}


OPERATORS = {
    "convert_frame": (frame_cases, convert_frame),
    "decode_yolo": (yolo_cases, decode_yolo),
    "select_objects": (object_cases, select_objects),
}

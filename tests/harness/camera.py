"""Frames, and small models for the tests of pipelines."""

import io
import zipfile

import numpy as np

from .tflite_writer import Model, flatbuffer, ints

SIDE = 64
CELLS = 8 * 8 + 4 * 4 + 2 * 2
# Two objects in the model's input: centre, size, class and score.
OBJECTS = ((16, 32, 16, 16, 1, 0.875), (48, 32, 16, 8, 0, 0.75))
LABELS = ("ball", "men's hat")
COLOURS = ("red", "green", "blue")


def with_files(data, files):
    stream = io.BytesIO(data)
    with zipfile.ZipFile(stream, "a", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def with_metadata(model, labels=None, mean=None, std=None):
    """Serializes it as TensorFlow's metadata writer would. `labels` is the file's content."""
    units = [{0: ("B", 1), 1: {0: np.float32(mean), 1: np.float32(std)}}] if std else []
    files = [{0: "about.txt", 2: ("b", 1)}, {0: "labels.txt", 2: ("b", 2)}]
    buffers = [*model.buffers, {0: flatbuffer({3: [{2: [{4: units}], 3: [{6: files}]}]})}]
    subgraph = {0: model.tensors, 1: ints(model.inputs), 2: ints(model.outputs), 3: model.operators}
    entries = [{0: "TFLITE_METADATA", 1: ("I", len(model.buffers))}]
    data = flatbuffer({0: ("I", 3), 1: model.codes, 2: [subgraph], 4: buffers, 6: entries})
    return data if labels is None else with_files(data, {"about.txt": "no", "labels.txt": labels})


def mirror(shape, dtype=np.float32, **quantization):
    """It gives back what it is fed."""
    model = Model()
    ends = [model.input(shape, dtype, name="in", **quantization)]
    ends.append(model.output(shape, dtype, name="out", **quantization))
    model.operator("RESHAPE", ends[:1], ends[1:], new_shape=shape)
    return model


def predictions(objects=OBJECTS, anchors=CELLS, objectness=False):
    rows = np.zeros((anchors, 4 + objectness + len(LABELS)), np.float32)
    for row, (*box, number, score) in zip(rows[5:], objects, strict=False):
        row[: 4 + objectness], row[4 + objectness + number] = (*box, 1)[: 4 + objectness], score
    return rows


def yolo(rows=None, labels=LABELS):
    """A YOLOv8 that always sees the same, unless `rows` has another layout."""
    rows = (predictions().T if rows is None else rows)[None]
    model = Model()
    picture, mean = model.input((1, SIDE, SIDE, 3), np.float32), model.tensor((1, 1, 1), np.float32)
    nothing, output = model.tensor((1, 1, 1), np.float32), model.output(rows.shape, np.float32)
    flat = model.tensor((1, SIDE * SIDE * 3, 1), np.float32)
    model.operator("RESHAPE", [picture], [flat], new_shape=(1, SIDE * SIDE * 3, 1))
    model.operator("MEAN", [flat, ints([1])], [mean], keep_dims=True)
    model.operator("SUB", [mean, mean], [nothing])
    model.operator("ADD", [nothing, np.ascontiguousarray(rows)], [output])
    names = {"temp_meta.txt": str({"stride": 32, "names": dict(enumerate(labels or ()))})}
    return with_files(model.serialize(), names) if labels else model.serialize()


def colour_classifier(**metadata):
    """Its logits are the mean red, green and blue."""
    model = Model()
    picture, logits = model.input((1, 8, 8, 3), np.float32), model.output((1, 3), np.float32)
    model.operator("MEAN", [picture, ints([1, 2])], [logits])
    return with_metadata(
        model, **{"labels": "\n".join(COLOURS), "mean": [0], "std": [64]} | metadata
    )


def scene():
    """128x64, letterboxed at half size: OBJECTS are a red square and a blue bar."""
    pixels = np.zeros((64, 128, 3), np.uint8)
    pixels[16:48, 16:48, 0] = pixels[24:40, 80:112, 2] = 255
    return pixels


def to_nv12(rgb):
    """BT.601, limited range."""
    red, green, blue = np.moveaxis(rgb.astype(float), -1, 0)
    luma = 0.299 * red + 0.587 * green + 0.114 * blue
    chroma = np.stack([(blue - luma) / 1.772, (red - luma) / 1.402], -1)
    height, width = luma.shape
    chroma = chroma.reshape(height // 2, 2, width // 2, 2, 2).mean((1, 3)).reshape(-1, width)
    return np.rint(np.vstack([16 + luma * 219 / 255, 128 + chroma * 224 / 255])).astype(np.uint8)

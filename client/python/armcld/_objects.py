"""Pipelines from a camera's frame to objects, for both clients."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ._errors import DtypeError, InvalidError
from ._graph import GraphInfo
from ._tensor import Array, known_shape

# A frame's bytes, in an array of any shape or in a buffer.
Frame = Array | bytes | bytearray | memoryview
# Left, top, right and bottom.
Box = tuple[float, float, float, float]
# The names by class, or the path of a file with one a line.
Labels = Sequence[str] | str | os.PathLike[str]


@dataclass(frozen=True)
class DetectedObject:
    """`box` is left, top, right and bottom, in the frame's pixels.

    A label is None where the model has none. The `kind` fields are the classifier's best class,
    and None for an object that was not classified.
    """

    box: Box
    score: float
    class_id: int
    label: str | None
    kind: int | None = None
    kind_score: float | None = None
    kind_label: str | None = None


def read_labels(labels: Labels | None) -> tuple[str, ...] | None:
    if isinstance(labels, (str, os.PathLike)):
        lines = Path(labels).read_text(encoding="utf-8-sig").rstrip().splitlines()
        return tuple(line.strip() for line in lines)
    return None if labels is None else tuple(labels)


def _label(labels: Sequence[str], number: int) -> str | None:
    return labels[number] or None if 0 <= number < len(labels) else None


class ObjectReader:
    """Makes a detector's options and inputs, and reads its outputs."""

    def __init__(
        self,
        width: int,
        height: int,
        pixel_format: str,
        labels: Labels | None,
        kind_labels: Labels | None,
        options: Mapping[str, Any],
    ) -> None:
        self._labels, self._kind_labels = read_labels(labels), read_labels(kind_labels)
        frame = {"width": width, "height": height, "pixel_format": pixel_format}
        self.pipeline = {"detector": "auto", **frame, **options}
        chosen = self.pipeline.pop("classify", None)
        self._classify([chosen] if isinstance(chosen, (str, int)) else chosen)

    def _classify(self, chosen: Iterable[str | int] | None) -> None:
        numbers, names = [], []
        known = [label.lower() for label in self._labels or ()]
        for entry in () if chosen is None else chosen:
            if not isinstance(entry, str):
                numbers.append(entry)
            elif self._labels is None:
                names.append(entry)
            elif entry.lower() in known:
                numbers.append(known.index(entry.lower()))
            else:
                raise InvalidError("param", f"classify has {entry!r}, which is not among labels")
        self.pipeline |= {"classify": numbers, "classify_labels": names}

    def inputs(self, info: GraphInfo, frame: Frame, crop: Box | None) -> list[Array]:
        pixels = frame if isinstance(frame, np.ndarray) else np.frombuffer(frame, np.uint8)
        width, height = self.pipeline["width"], self.pipeline["height"]
        (size,) = known_shape(info.inputs[0])
        if pixels.dtype != np.uint8:
            raise DtypeError("dtype", f"the frame is {pixels.dtype}; it must be uint8")
        is_packed = pixels.ndim == 3 and "strides" not in self.pipeline
        if pixels.size != size or (is_packed and pixels.shape[0] != height):
            message = (
                f"the frame has shape {pixels.shape}; {self.pipeline['pixel_format']} of "
                f"{width}x{height} has {height} rows and {size} bytes"
            )
            raise InvalidError("input_shape", message)
        if not self.pipeline.get("crops"):
            if crop is not None:
                raise InvalidError("param", "a crop for each frame needs the option crops=1")
            return [pixels.reshape(-1)]
        left, top, right, bottom = box = (0, 0, width, height) if crop is None else crop
        if not (0 <= left < right <= width and 0 <= top < bottom <= height):
            message = f"crop is {box}; it must hold a pixel and lie inside {width}x{height}"
            raise InvalidError("param", message)
        return [pixels.reshape(-1), np.array([box], np.float32)]

    def objects(self, info: GraphInfo, outputs: Sequence[Array]) -> list[DetectedObject]:
        labels = info.labels if self._labels is None else self._labels
        kind_labels = info.kind_labels if self._kind_labels is None else self._kind_labels
        boxes, scores, classes, *classified = (output.tolist() for output in outputs)
        kinds = {
            position: (kind, score, _label(kind_labels, kind))
            for position, score, kind in zip(*classified, strict=True)
        }
        return [
            DetectedObject(tuple(box), score, number, _label(labels, number), *kinds.get(at, ()))
            for at, (box, score, number) in enumerate(zip(boxes, scores, classes, strict=True))
        ]

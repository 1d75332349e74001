"""Writes a detector, a classifier, the two as halves of one file, and some labels into a folder."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "client/python"))
sys.path.insert(0, str(Path(__file__).parents[1]))

from harness.camera import colour_classifier, yolo

seeds = {
    "detector": yolo(),
    "classifier": colour_classifier(),
    "both": yolo() + colour_classifier(labels=None).ljust(len(yolo()), b"\0"),
    "names": b"{'stride': [8], 'names': {0: 'a', 1: \"b\"}}",
    "onnx": b"\x08\x07\x72\x11\x0a\x05names\x12\x08{0: 'a'}",
    "numbers": b"\x08\x07\x72\x10\x0a\x05names\x11" + bytes(8) + b"\x71" + bytes(8),
}
for name, data in seeds.items():
    (Path(sys.argv[1]) / name).write_bytes(data)

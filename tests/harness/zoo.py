"""The zoo: published models, each in a folder with inputs, reference outputs and tolerances."""

import json

import numpy as np

from .settings import SHARED

FOLDERS = sorted(path.parent for path in SHARED.glob("zoo/tflite/*/model.tflite"))
ONNX_FOLDERS = sorted(path.parent for path in SHARED.glob("zoo/onnx/*/model.onnx"))


def arrays(folder, kind, case):
    count = len(list(folder.glob(f"{kind}_{case}_*.npy")))
    return [np.load(folder / f"{kind}_{case}_{port}.npy") for port in range(count)]


def cases(folder):
    """Yields the inputs and the outputs of each."""
    for case in range(len(list(folder.glob("input_*_0.npy")))):
        yield arrays(folder, "input", case), arrays(folder, "output", case)


def confident(outputs):
    """Of boxes, labels and scores, those above 0.3, by label and then by place."""
    boxes, labels, scores = outputs
    order = [row for row in np.lexsort((boxes.sum(1), labels)) if scores[row] > 0.3]
    return [output[order] for output in outputs]


def assert_within_tolerance(folder, outputs, expected):
    __tracebackhide__ = True
    path = folder / "tolerance.json"
    stated = json.loads(path.read_text()) if path.exists() else {}
    if stated.get("detections"):
        outputs, expected = confident(outputs), confident(expected)
    for port, (got, wanted) in enumerate(zip(outputs, expected, strict=True)):
        about = f"output {port} of {folder.name}"
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape), about
        errors = np.abs(got.astype(np.float64) - wanted)
        usual = 1e-4 * np.abs(wanted).max(initial=1) if wanted.dtype.kind == "f" else 0
        assert errors.max(initial=0) <= (stated["absolute"][port] if stated else usual), about
        if "mean" in stated:
            assert errors.mean() <= stated["mean"][port], about

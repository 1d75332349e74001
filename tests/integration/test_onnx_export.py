"""The manual's recipe for PyTorch, on a classifier and a two-stage detector with seeded weights."""

import re

import numpy as np
import pytest

import harness
from harness.torch_models import assert_same_detections, seeded_classifier, seeded_detector

pytestmark = [pytest.mark.onnx_peers, pytest.mark.slow]


def run_exported(client, model, example, folder, monkeypatch):
    manual = (harness.ROOT / "docs/onnx.md").read_text()
    recipe = re.search(
        r"^## Exporting from PyTorch$.*?^```python\n(.*?)^```$", manual, re.M | re.S
    )[1]
    monkeypatch.chdir(folder)
    exec(recipe, {"model": model, "example": example})
    with client.load_model(folder / "model.onnx") as loaded:
        return loaded.run(example.numpy())


def test_a_classifier(client, tmp_path, monkeypatch):
    model, example = seeded_classifier()
    wanted = model(example).numpy()
    (got,) = run_exported(client, model, example, tmp_path, monkeypatch)
    np.testing.assert_allclose(got, wanted, rtol=0, atol=1e-4 * np.abs(wanted).max())


def test_faster_rcnn_finds_what_pytorch_does(client, tmp_path, monkeypatch):
    model, example = seeded_detector()
    wanted = model(example)[0]
    assert_same_detections(run_exported(client, model, example, tmp_path, monkeypatch), wanted)

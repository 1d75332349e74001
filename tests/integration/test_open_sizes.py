"""Sizes that a model file leaves open, and what is said about a model that is refused."""

import json

import numpy as np
import pytest

import armcld
from harness import tflite_writer as writer
from harness.tflite_writer import Model


def pooling_model():
    """At its stored size of 1 x 1, the window does not fit."""
    model = Model()
    x = model.input([1, 1, 1, 2], np.float32, name="a=b", signature=[-1, -1, -1, 2])
    window = {"stride_w": 2, "stride_h": 2, "filter_width": 2, "filter_height": 2}
    y = model.output([1, 1, 1, 2], np.float32)
    model.operator("MAX_POOL_2D", [x], [y], padding=writer.VALID, **window)
    return model.serialize()


def pooled(x):
    n, h, w, c = x.shape
    return x.reshape(n, h // 2, 2, w // 2, 2, c).max(axis=(2, 4))


def sample(shape):
    return np.random.default_rng(1).normal(size=shape).astype(np.float32)


@pytest.mark.parametrize("key", ["a=b", 0])
def test_each_load_has_its_own_sizes(client, key):
    inputs = [sample((1, 4, 6, 2)), sample((3, 2, 8, 2))]
    models = [client.load_model(pooling_model(), input_shapes={key: x.shape}) for x in inputs]
    for model, x in zip(models, inputs, strict=True):
        with model:
            assert model.inputs[0].open_axes == (0, 1, 2)
            np.testing.assert_array_equal(model.run(x)[0], pooled(x))


@pytest.mark.parametrize(
    ("shapes", "words"),
    [
        (None, r"'a=b' is \[\?,\?,\?,2\] and was taken as \[1,1,1,2\]"),
        ({"a=b": (1, 4, 4, 3)}, r"cannot have shape \[1,4,4,3\]"),
        ({"a=b": (1, 0, 4, 2)}, r"cannot have shape \[1,0,4,2\]"),
        ({"a=b": (4, 4, 2)}, r"cannot have shape \[4,4,2\]"),
        ({"a=b": (1,) * 7}, "7 dimensions; the limit is 6"),
        ({"image": (1, 4, 4, 2)}, "'image'; the model's inputs are 'a=b'"),
        ({1: (1, 4, 4, 2)}, "input 1; the model has 1 inputs"),
        ({0: (1, 4, 4, 2), "a=b": (1, 4, 4, 2)}, "two shapes"),
    ],
)
def test_a_wrong_shape_is_named(client, shapes, words):
    with pytest.raises(armcld.InvalidError, match=words):
        client.validate(pooling_model(), input_shapes=shapes)


def test_infer_takes_sizes_from_its_files(armclctl, tmp_path):
    x = sample((2, 6, 4, 2))
    (tmp_path / "m.tflite").write_bytes(pooling_model())
    np.save(tmp_path / "x.npy", x)
    armclctl("infer", "m.tflite", "x.npy", "--output-dir", ".", cwd=tmp_path, check=True)
    np.testing.assert_array_equal(np.load(tmp_path / "output_0.npy"), pooled(x))
    done = armclctl("infer", "m.tflite", "x.npy", "--input-shape", "1x4x4x2", cwd=tmp_path)
    assert "expects float32 [1,4,4,2]" in done.stderr


def test_the_option_sets_sizes(armclctl, tmp_path):
    path = tmp_path / "m.tflite"
    path.write_bytes(pooling_model())
    shapes = ["--input-shape", "a=b=1x2x2x2", "--input-shape", "a=b=1x8X6x2"]
    report = json.loads(armclctl("inspect", "--json", path, *shapes, check=True).stdout)
    assert report["inputs"][0]["open_axes"] == [0, 1, 2]
    assert report["outputs"][0]["shape"] == [1, 4, 3, 2]
    for text in ("a=", "a=1x", "a=1x0", "a=1.5", "a=99999999999999999999"):
        done = armclctl("inspect", path, "--input-shape", text)
        assert done.returncode == 2
        assert f"--input-shape is '{text}'" in done.stderr


def test_a_refused_model_is_described_with_all_its_subgraphs(armclctl, tmp_path):
    model = Model()
    x, y = model.input([1, 4], np.float64, name="x"), model.output([1, 4], np.bool_, name="y")
    model.operator("RFFT2D", [x], [y])
    model.other_subgraphs.append({3: [model.operators.pop()] * 2})
    model.operator("WHILE", [x], [y])
    path = tmp_path / "m.tflite"
    path.write_bytes(model.serialize())

    report = json.loads(armclctl("inspect", "--json", path).stdout)
    assert report["valid"] is False
    assert report["operators"] == {"WHILE": 1, "RFFT2D": 2}
    assert report["outputs"] == [{"name": "y", "dtype": "BOOL", "shape": [1, 4]}]
    assert "WHILE; RFFT2D (2 times). Variables" in report["error"]["message"]
    assert "shape" not in report["error"]["message"]
    done = armclctl("inspect", path)
    assert done.returncode == 1
    assert "x: another type [1,4]" in done.stdout
    assert "can run: no" in done.stdout


def test_booleans_go_in_and_come_out(armclctl, client, tmp_path):
    model = Model()
    x, y = model.input([2, 3], np.bool_), model.output([3, 2], np.bool_)
    model.operator("TRANSPOSE", [x, writer.ints([1, 0])], [y])
    flags = np.array([[1, 0, 0], [1, 1, 0]], bool)
    with client.load_model(model.serialize()) as loaded:
        np.testing.assert_array_equal(loaded.run(flags)[0], flags.T, strict=True)
    (tmp_path / "m.tflite").write_bytes(model.serialize())
    np.save(tmp_path / "x.npy", flags)
    armclctl("infer", "m.tflite", "x.npy", "--output-dir", ".", cwd=tmp_path, check=True)
    np.testing.assert_array_equal(np.load(tmp_path / "output_0.npy"), flags.T, strict=True)

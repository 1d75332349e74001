"""armclctl infer, inspect, warm and demo."""

import json
import re
import struct
import zlib

import numpy as np
import pytest

from harness.samples import relu_model
from harness.tflite_writer import Model


def write_png(path, pixels):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    height, width, channels = pixels.shape
    header = struct.pack(">2I5B", width, height, 8, {1: 0, 3: 2, 4: 6}[channels], 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.astype(np.uint8).tobytes() for row in pixels))
    parts = chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + parts)
    return path


def png_size(path):
    return struct.unpack(">2I", path.read_bytes()[16:24])


@pytest.fixture
def identity(tmp_path):
    """Writes a model that gives its input back."""

    def write(shape, dtype=np.uint8, **quantization):
        model = Model()
        ends = [add(shape, dtype, **quantization) for add in (model.input, model.output)]
        model.operator("RESHAPE", ends[:1], ends[1:], new_shape=shape)
        (tmp_path / "m.tflite").write_bytes(model.serialize())
        return tmp_path / "m.tflite"

    return write


@pytest.fixture
def fed(armclctl, identity, tmp_path):
    """What a model of that input is fed for a photo."""

    def fed(photo, shape, *options, **tensor):
        if isinstance(photo, np.ndarray):
            photo = write_png(tmp_path / "photo.png", photo)
        model = identity(shape, **tensor)
        armclctl("infer", model, photo, "--output-dir", tmp_path / "out", *options, check=True)
        return np.load(tmp_path / "out/output_0.npy")[0]

    return fed


def test_pixels_are_quantized(fed):
    pixels = np.random.default_rng(0).integers(0, 256, (4, 5, 3))
    shape, signed = [1, 4, 5, 3], {"dtype": np.int8, "scale": 1 / 64, "zero_point": -3}
    assert (fed(pixels, shape, scale=1 / 128, zero_point=128) == pixels).all()
    assert (fed(pixels, shape, **signed) == pixels - 128).all()
    assert (fed(pixels, [1, 3, 4, 5], dtype=np.float32) == pixels.transpose(2, 0, 1)).all()
    got = fed(pixels, shape, "--mean", "100,110,120", "--std", "64", **signed)
    assert (got == np.clip(pixels - [100, 110, 120] - 3, -128, 127)).all()


def test_grey_and_transparent_photos(fed):
    assert (fed(np.full((2, 2, 1), 77), [1, 2, 2, 3]) == 77).all()
    assert (fed(np.full((2, 2, 3), [255, 0, 0]), [1, 2, 2, 1]) == 76).all()
    assert (fed(np.full((2, 2, 4), [9, 9, 9, 0]), [1, 2, 2, 3]) == 255).all()


def test_shrinking_is_antialiased(fed):
    stripes = np.zeros((63, 63, 1))
    stripes[:, ::3] = 255
    assert np.abs(fed(stripes, [1, 7, 7, 3])[:, 1:-1].astype(int) - 85).max() <= 1


def test_a_photo_comes_out_as_the_golden_input(fed, shared):
    golden = np.load(shared / "models/mobilenet_v2_1.0_224_uint8/input_0_0.npy")
    got = fed(shared / "models/images/cat.jpg", list(golden.shape))
    assert np.abs(got.astype(int) - golden[0]).mean() < 0.5


@pytest.mark.parametrize(
    "labels",
    [
        "ant\nbee\ncat fish\ndog\n",
        "\ufeffant\r\nbee\r\ncat fish \r\ndog\r\n\r\n",
        "ant\n\nbee\n\ncat fish\n\ndog",
        "background\nant\nbee\ncat fish\ndog\n",
        "bee\ncat fish\ndog\n",
        "3  dog\n2  cat fish\n",
    ],
)
def test_labels(armclctl, identity, tmp_path, labels):
    np.save(tmp_path / "x.npy", np.array([[0, 0.125, 0.5, 0.25]], np.float32))
    (tmp_path / "labels").write_bytes(labels.encode())
    options = "--labels", tmp_path / "labels", "--top", 2
    done = armclctl("infer", identity([1, 4], np.float32), tmp_path / "x.npy", *options)
    assert done.stdout == "  0.500      2  cat fish\n  0.250      3  dog\n"


@pytest.mark.parametrize("array", [np.zeros((1, 5), "u1"), np.zeros((1, 4), "i1"), np.zeros(4)])
def test_a_wrong_input_is_told_what_the_model_expects(armclctl, identity, tmp_path, array):
    np.save(tmp_path / "x.npy", array)
    done = armclctl("infer", identity([1, 4]), tmp_path / "x.npy")
    assert done.returncode == 1
    assert "expects uint8 [1,4]" in done.stderr


def test_inspect(armclctl, tmp_path):
    path = tmp_path / "m.tflite"
    path.write_bytes(relu_model([1, 7]))
    text = armclctl("inspect", path, check=True).stdout
    assert all(words in text for words in ("float32 [1,7]", "1  relu", "can run: yes"))
    about = json.loads(armclctl("inspect", path, "--json", "--batch", 3).stdout)
    assert (about["outputs"][0]["shape"], about["operators"]) == ([3, 7], {"relu": 1})

    model = Model()
    model.operator("CUMSUM", [model.input([1], np.float32)], [model.output([1], np.float32)])
    path.write_bytes(model.serialize())
    done = armclctl("inspect", path)
    assert done.returncode == 1
    assert "can run: no" in done.stdout
    assert "CUMSUM" in done.stdout


def test_warm_leaves_a_cache_for_the_next_daemon(armclctl, tmp_path):
    (tmp_path / "m.tflite").write_bytes(relu_model([1, 7]))
    command = "--private", "--cache-dir", tmp_path / "cache", "warm", tmp_path / "m.tflite"
    assert "1 programs, 1 newly compiled" in armclctl(*command, check=True).stdout
    assert "1 programs, 0 newly compiled" in armclctl(*command, check=True).stdout


def infer_cat(armclctl, shared, model, labels, *options):
    models = shared / "models"
    arguments = models / model / "model.tflite", models / "images/cat.jpg"
    done = armclctl("infer", *arguments, "--labels", models / "labels" / labels, *options)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


@pytest.mark.slow
def test_published_models_see_the_cat(armclctl, shared, tmp_path):
    png = tmp_path / "out.png"
    lines = infer_cat(armclctl, shared, "mobilenet_v1_0.25_128_uint8", "imagenet.txt")
    assert lines[0].endswith("Egyptian cat")
    assert infer_cat(armclctl, shared, "tiny_resnet_float32", "cifar10.txt")[0].endswith("cat")
    lines = infer_cat(armclctl, shared, "ssd_mobilenet_v1_300_uint8", "coco.txt", "--draw", png)
    assert lines[0].split()[2] == "cat"
    assert png_size(png) == (451, 300)
    segmenter = "deeplabv3_mnv2_0.5_513_uint8"
    assert infer_cat(armclctl, shared, segmenter, "pascal_voc.txt", "--mask", png)[0].endswith(
        "cat"
    )
    assert png_size(png) == (513, 513)


def demo_boxes(armclctl, folder, *photo):
    text = armclctl("demo", *photo, cwd=folder, check=True).stdout
    assert "constructed" in text
    return np.array([json.loads(box) for box in re.findall(r"at (\[.*\])", text)])


def test_demo_boxes_the_objects(armclctl, tmp_path):
    assert len(demo_boxes(armclctl, tmp_path)) == 5
    assert png_size(tmp_path / "armcld-demo.png") == (640, 480)

    pixels = np.full((200, 300, 3), 230)
    pixels[40:120, 150:260] = 200, 30, 30
    [box] = demo_boxes(armclctl, tmp_path, write_png(tmp_path / "p.png", pixels))
    assert np.abs(box - [150, 40, 260, 120]).max() <= 10
    assert len(demo_boxes(armclctl, tmp_path, write_png(tmp_path / "p.png", pixels[:1, :1]))) == 0

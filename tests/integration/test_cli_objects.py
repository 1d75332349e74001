"""armclctl infer for the detectors that the daemon decodes, and for models with open sizes."""

import numpy as np
import pytest
from test_cli_models import png_size, write_png

from harness import camera


@pytest.fixture
def files(tmp_path):
    (tmp_path / "yolo").write_bytes(camera.yolo())
    (tmp_path / "colours").write_bytes(camera.colour_classifier())
    return tmp_path / "yolo", write_png(tmp_path / "scene.png", camera.scene())


def rows(done):
    assert done.returncode == 0, done.stderr
    return [" ".join(line.split()) for line in done.stdout.splitlines()]


def test_objects_are_listed_and_drawn(armclctl, files, tmp_path):
    done = armclctl("infer", *files, "--draw", tmp_path / "drawn.png")
    assert rows(done) == ["0.875 1 men's hat [16, 16, 48, 48]", "0.750 0 ball [80, 24, 112, 40]"]
    assert (done.stderr, png_size(tmp_path / "drawn.png")) == ("", (128, 64))
    (tmp_path / "labels").write_text("a\nb\n")
    options = ("--labels", tmp_path / "labels", "--threshold", 0.8, "--fit", "stretch")
    done = armclctl("infer", *files, *options, "--classifier", tmp_path / "colours")
    assert rows(done) == ["0.875 1 b [16, 24, 48, 40] 0.964 red"]
    assert "no object scores 0.9" in armclctl("infer", *files, "--threshold", 0.9).stdout
    assert "must be one of auto, " in armclctl("infer", *files, "--detector", "yolo").stderr


def test_output_dir_has_objects_only_on_request(armclctl, files, tmp_path):
    assert len(rows(armclctl("infer", *files, "--output-dir", tmp_path / "own"))) == 2
    assert (np.load(tmp_path / "own/output_0.npy") == camera.predictions().T).all()
    armclctl("infer", *files, "--output-dir", tmp_path / "found", "--detector", "auto", check=True)
    assert np.load(tmp_path / "found/output_0.npy").tolist() == [
        [16, 16, 48, 48],
        [80, 24, 112, 40],
    ]


def test_a_classifier_brings_its_labels_and_normalisation(armclctl, files, tmp_path):
    photo = write_png(tmp_path / "green.png", np.full((8, 8, 3), (0, 128, 64)))
    assert rows(armclctl("infer", tmp_path / "colours", photo))[:2] == [
        "2.000 1 green",
        "1.000 2 blue",
    ]
    armclctl("infer", tmp_path / "colours", photo, "--output-dir", tmp_path, check=True)
    assert np.load(tmp_path / "output_0.npy").tolist() == [[0, 128, 64]]


@pytest.fixture
def open_model(tmp_path):
    onnx = pytest.importorskip("onnx")

    def write(*shape):
        ends = [onnx.helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, shape) for n in "xy"]
        nodes = [onnx.helper.make_node("Identity", "x", "y")]
        graph = onnx.helper.make_graph(nodes, "g", ends[:1], ends[1:])
        opsets = [onnx.helper.make_opsetid("", 13)]
        onnx.save(onnx.helper.make_model(graph, opset_imports=opsets), str(tmp_path / "m.onnx"))
        return tmp_path / "m.onnx"

    return write


@pytest.mark.parametrize(
    ("stated", "taken"),
    [(("n", 3, "h", "w"), (1, 3, 64, 128)), (("n", "h", "w", 3), (1, 64, 128, 3))],
)
def test_open_sizes_come_from_the_input(armclctl, open_model, files, tmp_path, stated, taken):
    model = open_model(*stated)
    armclctl("infer", model, files[1], "--output-dir", tmp_path, check=True)
    assert np.load(tmp_path / "output_0.npy").shape == taken
    ones = np.ones([1 if isinstance(size, str) else size for size in stated], np.float32)
    np.save(tmp_path / "ones.npy", ones)
    armclctl("infer", model, tmp_path / "ones.npy", "--output-dir", tmp_path, check=True)
    assert np.load(tmp_path / "output_0.npy").shape == ones.shape


@pytest.mark.parametrize("command", ["inspect", "bench", "warm", "tune"])
def test_an_open_batch_is_one(armclctl, open_model, command):
    armclctl(command, open_model("n", 3), check=True)
    done = armclctl(command, open_model("n", "width"))
    assert done.returncode == 1
    assert "open sizes: axis 1 ('width')" in done.stdout + done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("name", ["tflite/yolov8n_android", "onnx/yolox_nano"])
def test_published_yolo_finds_the_cat(armclctl, shared, name):
    model = shared / "zoo" / name / f"model.{name.partition('/')[0]}"
    photo, labels = shared / "models/images/cat.jpg", shared / "zoo/coco80.txt"
    assert [
        row.split()[2] for row in rows(armclctl("infer", model, photo, "--labels", labels))
    ] == ["cat"]


@pytest.mark.slow
def test_faster_rcnn_gives_its_own_boxes(armclctl, shared, tmp_path):
    folder = shared / "zoo/onnx/frcnn_shapes_fpn"
    pixels = np.rint(np.load(folder / "input_0_0.npy")[0].transpose(1, 2, 0) * 255)
    photo = write_png(tmp_path / "twice.png", pixels.repeat(2, 0).repeat(2, 1))
    (tmp_path / "labels").write_text("first\nsecond\nthird\n")
    listed = rows(armclctl("infer", folder / "model.onnx", photo, "--labels", tmp_path / "labels"))
    boxes, labels, scores = (np.load(folder / f"output_0_{i}.npy") for i in range(3))
    names = np.array(["", "first", "second", "third"])[labels[scores >= 0.5]]
    assert sorted(row.split()[2] for row in listed) == sorted(names)
    for row in listed:
        box = np.array(row.partition("[")[2].rstrip("]").split(","), float)
        assert np.abs(box - 2 * boxes).max(1).min() <= 1.5

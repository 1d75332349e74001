"""What armclctl infer makes of label files and of a model's outputs."""

import struct

import numpy as np
import pytest

from harness.tflite_writer import Model

NAMES = ["ant", "bee", "cow"]


def passing_on(array, op="RESHAPE", name=None):
    model = Model()
    ends = [add(array.shape, array.dtype, name=name) for add in (model.input, model.output)]
    options = {"new_shape": array.shape} if op == "RESHAPE" else {}
    model.operator(op, ends[:1], ends[1:], **options)
    return model, [array]


def classifier():
    return passing_on(np.array([[0.5, 0.3, 0.2]], np.float32))


def detector(per_box=1, regular=False):
    """Finds one object of each of three classes, in their order."""
    scores = np.zeros((1, 3, 4), np.float32)
    scores[0, :, 1:] = np.diag([0.8, 0.7, 0.6]) + 0.1
    inputs = [np.zeros((1, 3, 4), np.float32), scores]
    anchors = np.array([[at, at, 0.1, 0.1] for at in (0.2, 0.5, 0.8)], np.float32)
    model, slots = Model(), 4 * per_box
    model.operator(
        "TFLite_Detection_PostProcess",
        [*(model.input(array.shape, array.dtype) for array in inputs), anchors],
        [model.output(shape, np.float32) for shape in ([1, slots, 4], [1, slots], [1, slots], [1])],
        max_detections=4,
        max_classes_per_detection=per_box,
        detections_per_class=4,
        use_regular_nms=regular,
        nms_score_threshold=0.3,
        nms_iou_threshold=0.5,
        num_classes=3,
        **dict.fromkeys(("y_scale", "x_scale", "h_scale", "w_scale"), 1.0),
    )
    return model, inputs


@pytest.fixture
def infer(armclctl, tmp_path):
    def infer(sample, labels, *options):
        model, inputs = sample
        (tmp_path / "m.tflite").write_bytes(model.serialize())
        paths = [tmp_path / f"{i}.npy" for i in range(len(inputs))]
        for path, array in zip(paths, inputs, strict=True):
            np.save(path, array)
        if labels is not None:
            (tmp_path / "names").write_bytes(labels.encode())
            options += ("--labels", tmp_path / "names")
        return armclctl("infer", tmp_path / "m.tflite", *paths, *options)

    return infer


def names(done):
    assert done.returncode == 0, done.stderr
    return [line[16:].partition("[")[0].strip() for line in done.stdout.splitlines()]


@pytest.mark.parametrize("sample", [classifier, detector])
@pytest.mark.parametrize(
    "labels",
    [
        "\ufeffant\r\nbee \r\ncow\r\n\r\n",
        "__BACKGROUND__\nant\nbee\ncow",
        "0 background\n1 ant\n2 bee\n3 cow\n",
        "2: cow\n\n0: ant\n1: bee\n",
        "id,name\n0,ant\n1,bee\n2,cow\n",
        "\ufeffNr;Tier\r\n\r\n0;???\r\n1;ant\r\n2;bee\r\n3;cow\r\n",
        "id,name\n0,ant\n,\n1,bee\n2,cow\n,\n",
        "Farm animals\n\n0\tant\n1\tbee\n2\tcow\n",
        '["ant", "bee", "cow"]',
        '{"1": "bee", "0": "ant", "2": "cow"}',
        '{\n"cow": 2,\n"ant": 0,\n"bee": 1\n}',
    ],
)
def test_forms_of_one_label_file(infer, sample, labels):
    done = infer(sample(), labels)
    assert (names(done), done.stderr) == (NAMES, "")


@pytest.mark.parametrize(
    ("labels", "expected", "warning"),
    [
        ("1 euro\n2 euro\n5 euro", None, ""),
        ("10 cents\n2 euros\n50 dollars", None, ""),
        ("1 star\n2 stars\n3 stars", None, ""),
        ("0 legs\n1 leg\n2 legs", None, ""),
        ("none\n1 cat\n2 dogs", None, ""),
        ("background noise\nbee\ncow", None, ""),
        ("label\nbee\ncow", None, ""),
        ("Label\nant\nbee\ncow", NAMES, ""),
        ("\nant\n\nbee\ncow", NAMES, ""),
        ("1 ant\n2 bee\n3 cow", NAMES, "number 1 is taken to be class 0"),
        ("background_bee\ncow", ["background", "background_bee", "cow"], "2 labels for 3"),
        ("0 ant\n1 bee\n2 cow\n3 dog", NAMES, "may be wrong"),
    ],
)
def test_the_count_of_classes_decides(infer, labels, expected, warning):
    done = infer(classifier(), labels)
    assert names(done) == (expected or labels.split("\n"))
    assert warning in done.stderr if warning else not done.stderr


@pytest.mark.parametrize(
    ("labels", "expected", "warning"),
    [
        ("background_ant\nbee\ncow", None, "'background_ant', is taken to name class 0"),
        ("name\nant\nbee\ncow", ["name", "ant", "bee"], "'name', is taken to name class 0"),
        ("1 ant\n2 bee\n3 cow", ["class 0", "ant", "bee"], "add the line '0 background'"),
        ("1 euro\n2 euro\n5 euro", None, "ambiguous"),
        ("ant\n\nbee\ncow", ["ant", "class 1", "bee"], "blank lines"),
        ("```\nant\nbee\ncow\n```", ["```", "ant", "bee"], "is taken to name class 0"),
        ("ant,bee,cow", ["ant,bee,cow", "class 1", "class 2"], "end before class 1"),
    ],
)
def test_a_detector_says_what_it_cannot_settle(infer, labels, expected, warning):
    done = infer(detector(), labels)
    assert names(done) == (expected or labels.split("\n"))
    assert warning in done.stderr


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ("item {\n  id: 1\n  name: 'ant'\n}\n", "protobuf"),
        ("path: data\nnames:\n  0: ant\n", "YAML"),
        ("{0: 'ant',\n 1: 'bee'}", "program text"),
        ('<?xml version="1.0"?>\n<labels/>', "XML"),
        ('[{"id": 1, "name": "ant"}]', "JSON list"),
        ("name,id\nant,0\n", "line 2 is 'ant,0'"),
        ("Tier;Nr\nant;0\n", "line 2 is 'ant;0'"),
        ("name,colour\nant,red\n", "line 2 is 'ant,red'"),
        pytest.param("a\n" * (2**20 + 1), "the limit is 1048576", id="long"),
    ],
)
def test_other_formats_are_refused(infer, labels, cause):
    done = infer(detector(), labels)
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr


@pytest.mark.parametrize("op", ["LOGISTIC", "RESHAPE"])
def test_one_score_for_two_labels(infer, op):
    done = infer(passing_on(np.log([[9], [1 / 4]], dtype=np.float32), op), "cat\ndog\n")
    assert " ".join(done.stdout.split()) == (
        "item 0 0.900 1 dog 0.100 0 cat item 1 0.800 0 cat 0.200 1 dog"
    )
    assert "logit" in done.stderr if op == "RESHAPE" else not done.stderr


def test_one_score_for_one_label(infer):
    assert names(infer(passing_on(np.float32([[0.25]])), "dog\n")) == ["dog"]


@pytest.mark.parametrize(
    ("per_box", "regular", "lines"), [(2, False, 6), (5, False, 9), (2, True, 3)]
)
def test_several_classes_a_box(infer, per_box, regular, lines):
    sample = detector(per_box, regular)
    assert names(infer(sample, "\n".join(NAMES))) == NAMES
    assert len(names(infer(sample, None, "--threshold", 0))) == lines


@pytest.mark.parametrize("axis", [1, 3])
@pytest.mark.parametrize(("height", "width"), [(8, 8), (2, 10), (10, 2)])
def test_either_layout_of_a_mask(infer, tmp_path, axis, height, width):
    classes = np.where(np.arange(height * width) % 4, 2, 1).reshape(1, height, width)
    scores = np.moveaxis(np.eye(3, dtype=np.float32)[classes], 3, axis).copy()
    done = infer(passing_on(scores), "\n".join(NAMES), "--mask", tmp_path / "mask.png")
    assert (done.stdout, done.stderr) == ("  75.0%      2  cow\n  25.0%      1  bee\n", "")
    assert struct.unpack(">2I", (tmp_path / "mask.png").read_bytes()[16:24]) == (width, height)


@pytest.mark.parametrize(
    ("shape", "size", "sure"),
    [
        ((1, 3, 8, 8), (8, 8), True),
        ((1, 1, 4, 6), (6, 4), True),
        ((1, 6, 8, 3), (8, 6), True),
        ((1, 3, 6, 8), (8, 6), False),
        ((1, 3, 8, 3), (8, 3), False),
    ],
)
def test_the_layout_of_a_mask_without_labels(infer, tmp_path, shape, size, sure):
    done = infer(passing_on(np.zeros(shape, np.float32)), None, "--mask", tmp_path / "mask.png")
    assert struct.unpack(">2I", (tmp_path / "mask.png").read_bytes()[16:24]) == size
    assert ("ambiguous" not in done.stderr) == sure


@pytest.mark.parametrize(
    ("values", "name"),
    [(np.arange(128), None), ([0.6, 0, 0, 0, 0, -0.8], None), (np.arange(10), "Embedding")],
)
def test_an_embedding_is_not_printed_as_classes(infer, values, name):
    sample = passing_on(np.float32([values]), name=name)
    done = infer(sample, "\n".join(NAMES))
    assert done.stdout.startswith(f"output 0: float32 [1,{len(values)}]")
    assert "embedding" in done.stderr
    labels = [f"kind{i}" for i in range(len(values))]
    assert names(infer(sample, "\n".join(labels)))[0] == labels[np.argmax(values)]

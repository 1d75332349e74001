"""Pipelines from a frame to objects, through the Python package and the C example."""

import asyncio
import subprocess

import numpy as np
import pytest

import armcld
import armcld.aio
import harness
from harness import camera
from harness.camera import CELLS, colour_classifier, mirror, predictions, scene, to_nv12, yolo
from harness.tflite_writer import Model, ints

SQUARE, BAR = (16, 16, 48, 48), (80, 24, 112, 40)
FRAME = {"width": 128, "height": 64, "pixel_format": "rgb"}


def summary(objects):
    return [(found.box, found.score, found.label, found.kind_label) for found in objects]


def fed(client, model, frame, *others, **options):
    with client.prepare(model, pipeline=FRAME | options) as prepared:
        return prepared.run(frame.ravel(), *others)[0]


# ---------------------------------------------------------------- frames


@pytest.mark.parametrize(
    ("options", "yuv", "rgb"),
    [
        # The colour bars of BT.601 and BT.709, and JPEG's red.
        ({}, (81, 90, 240), (255, 0, 0)),
        ({}, (145, 54, 34), (0, 255, 0)),
        ({"matrix": "bt709"}, (63, 102, 240), (255, 0, 0)),
        ({"matrix": "bt709"}, (32, 240, 118), (0, 0, 255)),
        ({"full_range": True}, (76, 85, 255), (255, 0, 0)),
        ({}, (235, 128, 128), (255, 255, 255)),
    ],
)
def test_standard_colours(client, options, yuv, rgb):
    frame = np.uint8([yuv[0]] * 128 * 64 + [*yuv[1:]] * 64 * 32)
    model = mirror((1, 5, 7, 3), np.uint8).serialize()
    pixels = fed(client, model, frame, pixel_format="nv12", **options)
    assert np.abs(pixels.astype(int) - rgb).max() <= 1


def test_shrinking_does_not_alias(client):
    stripes = np.zeros((64, 128, 3), np.uint8)
    stripes[:, ::2] = 255
    pixels = fed(client, mirror((1, 3, 5, 3), np.uint8).serialize(), stripes)
    assert np.abs(pixels - 127.5).max() <= 255 / 25.6


@pytest.mark.slow
def test_later_strides_and_offsets_follow_from_the_first(client):
    planes = np.random.default_rng(0).integers(0, 256, (96, 128), np.uint8)
    model = mirror((1, 9, 9, 3), np.uint8).serialize()
    tight = fed(client, model, planes, pixel_format="nv12")
    padded = np.pad(np.pad(planes, ((0, 0), (0, 32))).ravel(), (7, 0))
    assert (fed(client, model, padded, pixel_format="nv12", strides=160, offsets=7) == tight).all()
    tight = fed(client, model, planes, pixel_format="i420")
    chroma = np.pad(planes[64:].reshape(64, 64), ((0, 0), (0, 16)))
    padded = np.append(np.pad(planes[:64], ((0, 0), (0, 32))), chroma)
    assert (fed(client, model, padded, pixel_format="i420", strides=160) == tight).all()


def test_pixels_go_in_as_the_model_wants_them(client):
    grey = np.full((64, 128, 3), 200, np.uint8)
    floats = mirror((1, 3, 4, 4))
    stated = camera.with_metadata(floats, mean=[100, 50, 0], std=[2, 2, 4])
    assert fed(client, stated, grey)[0, :, 0, 0].tolist() == [50, 75, 50]
    assert (fed(client, stated, grey, std=100) == 2).all()
    signed = mirror((1, 4, 4, 1), np.int8, scale=0.5, zero_point=3).serialize()
    assert (fed(client, signed, grey) == 72).all()
    assert (fed(client, signed, grey, mean=190) == 23).all()
    with pytest.raises(armcld.InvalidError, match="does not say how it wants its pixels; set mean"):
        fed(client, floats.serialize(), grey)


def test_crops_come_with_a_run(client):
    boxes = np.float32([SQUARE, BAR, (200, 0, 300, 9)])
    pixels = fed(client, mirror((1, 2, 2, 3), np.uint8).serialize(), scene(), boxes, crops=3)
    assert pixels[:, 0, 0].tolist() == [[255, 0, 0], [0, 0, 255], [114] * 3]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"strides": 383}, r"strides\[0\] is 383; a row of that plane has 384 bytes"),
        ({"strides": (384, 384)}, "2 strides; this pixel format has 1 plane"),
        ({"offsets": -1}, r"offsets\[0\] is -1"),
        ({"strides": 2**30}, "must be under 2 GiB"),
        ({"offsets": 1, "frame_bytes": 24576}, "has 24576 bytes; .* needs 24577"),
        ({"crop": (0, 0, 129, 64)}, r"crop is \[0,0,129,64\]; .* inside the frame of 128x64"),
        ({"crop": (5, 5, 5, 9)}, "must hold a pixel"),
        ({"width": 0}, "width is 0; it must be from 1 to 16384"),
        ({"height": 16385}, "height is 16385"),
        ({"std": 0}, "std holds 0"),
        ({"colours": "grey"}, "colours must be grey for 1 channel, and only then"),
        ({"detector": "auto", "max_objects": 0}, "max_objects is 0"),
        ({"detector": "auto", "crops": 2}, "crops is 2; it must be from 0 to 1"),
        ({"detector": "ssd"}, r"outputs are \[1,6,84\]; ssd must end with"),
        ({"classifier": colour_classifier()}, "the option detector is not set"),
        ({"detector": "auto", "classifier": b"no model"}, "the classifier: "),
        (
            {"detector": "auto", "classifier": mirror((1, 4, 4, 3), np.uint8).serialize()},
            "one list",
        ),
        ({"detector": "auto", "classifier": colour_classifier(std=None)}, "set classifier_mean"),
        (
            {"detector": "auto", "classifier": colour_classifier(), "classify_labels": "cow"},
            "'cow' is to be classified, but it is not among the detector's own 2 labels",
        ),
    ],
)
def test_mistakes_are_named(client, options, words):
    with pytest.raises(armcld.Error, match=words):
        client.validate(yolo(), pipeline=FRAME | options)


# ---------------------------------------------------------------- metadata


@pytest.mark.parametrize(
    "files",
    [
        {"metadata.json": '{"a": {"names": [1]}, "names": {"1": "caf\\u00e9", "0": "a, b"}}'},
        {"metadata.json": '{"task": "names", "names": ["a, b", "café"]}'},
        {"temp_meta.txt": "{'imgsz': [64, 64], 'names': {0: 'a, b', 1: 'café'}}"},
    ],
)
def test_labels_of_ultralytics(client, files):
    assert client.validate(camera.with_files(yolo(labels=None), files)).labels == ("a, b", "café")


def test_labels_of_onnx(client):
    onnx = pytest.importorskip("onnx")
    ends = [onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [2]) for name in "xy"]
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("Relu", "x", "y")], "g", ends[:1], ends[1:]
    )
    model = onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 13)])
    onnx.helper.set_model_props(model, {"names": str(dict(enumerate(camera.LABELS)))})
    assert client.validate(model.SerializeToString()).labels == camera.LABELS


def test_a_label_file_as_editors_save_it(client):
    info = client.validate(colour_classifier(labels="\ufeffred \r\n\r\nblue\r\n\r\n"))
    assert (info.labels, info.mean, info.std) == (("red", "", "blue"), (0,), (64,))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("{'names': {0: 'a', 1: ", "its labels cannot be read"),
        ("{'names': {99999999: 'a'}}", "a label has the key '99999999'"),
        ("[" * 5000, "nests deeper"),
        (" " * 2**21, "temp_meta.txt has 2097152 bytes; the limit is"),
    ],
    ids=["cut", "number", "deep", "large"],
)
def test_damaged_metadata_stops_only_a_pipeline(client, text, words):
    model = camera.with_files(yolo(labels=None), {"temp_meta.txt": text})
    assert client.validate(model).labels == ()
    with pytest.raises(armcld.Error, match=f"the model's metadata: .*{words}"):
        client.validate(model, pipeline=FRAME)


def test_models_that_differ_only_in_labels_keep_their_own(client):
    with client.prepare(yolo()) as first, client.prepare(yolo(labels=("x", "y"))) as second:
        assert (first.info.labels, second.info.labels) == (camera.LABELS, ("x", "y"))


# ---------------------------------------------------------------- objects


@pytest.mark.parametrize(
    ("rows", "kind"),
    [
        (predictions().T, "yolov8"),
        (predictions(anchors=3 * CELLS, objectness=True), "yolov5"),
        (predictions(objectness=True), "yolov5"),
        (predictions().T / np.float32([[64]] * 4 + [[1]] * 2), "yolov8"),
    ],
)
def test_layouts_are_recognised(client, rows, kind):
    with client.load_detector(yolo(rows), 128, 64) as detector:
        assert detector.model.info.detector == kind
        found = summary(detector.detect(scene()))
    assert found == [(SQUARE, 0.875, "men's hat", None), (BAR, 0.75, "ball", None)]


def test_a_layout_can_be_named(client):
    model = yolo(predictions(anchors=50))
    assert client.validate(model).detector is None
    with pytest.raises(armcld.InvalidError, match=r"\[1,50,6\]; they are not those of a known"):
        client.load_detector(model, 128, 64)
    with client.load_detector(model, 128, 64, detector="YOLO11", labels=["a"]) as detector:
        assert summary(detector.detect(scene())) == [
            (SQUARE, 0.875, None, None),
            (BAR, 0.75, "a", None),
        ]


def test_overlaps_are_suppressed_within_a_class(client):
    objects = [(32, 32, 20, 20, 0, 0.5), (33, 32, 20, 20, 0, 0.75), (32, 32, 20, 20, 1, 0.5)]
    model = yolo(predictions([*objects, (8, 32, 8, 8, 0, 0.49), (32, 6, 8, 8, 0, 1)]).T)
    for options, expected in (
        ({}, [(0, 0.75), (1, 0.5)]),
        ({"iou_threshold": 1}, [(0, 0.75), (0, 0.5), (1, 0.5)]),
        ({"score_threshold": 0.76}, []),
    ):
        with client.load_detector(model, 128, 64, **options) as detector:
            assert [(it.class_id, it.score) for it in detector.detect(scene())] == expected


def test_boxes_follow_the_fit_and_the_crop(client):
    def first_box(crop=None, **options):
        with client.load_detector(yolo(), 128, 64, **options) as detector:
            return detector.detect(scene(), crop)[0].box

    assert first_box(fit="stretch") == (16, 24, 48, 40)
    assert first_box(fit="corner") == (16, 48, 48, 64)
    assert first_box(crop=(64, 0, 128, 64), crops=1) == (72, 24, 88, 40)
    with client.load_detector(yolo(), 128, 64, crop=(32, 0, 64, 32)) as detector:
        assert detector.detect(scene().tobytes())[0].box == (36, 12, 44, 20)
        with pytest.raises(armcld.InvalidError, match="rgb of 128x64 has 64 rows"):
            detector.detect(scene().transpose(1, 0, 2))
    with pytest.raises(armcld.InvalidError, match="lie inside 128x64"):
        first_box(crop=(64, 0, 129, 64), crops=1)


@pytest.mark.parametrize(
    ("options", "kinds"),
    [
        ({}, ["red", "blue"]),
        ({"max_classified": 1}, ["red", None]),
        ({"classify": "Ball"}, [None, "blue"]),
        ({"classify": [7]}, [None, None]),
        ({"classifier_colours": "bgr"}, ["blue", "red"]),
    ],
)
def test_a_classifier_follows_in_the_same_run(client, options, kinds):
    models = {"source": yolo(), "classifier": colour_classifier()}
    with client.load_detector(width=128, height=64, pixel_format="nv12", **models, **options) as it:
        runs = client.status()["runs"]
        found = it.detect(to_nv12(scene()))
        assert client.status()["runs"] == runs + 1
    assert [entry.kind_label for entry in found] == kinds
    softmax = 1 / (1 + 2 * np.exp(-255 / 64))
    assert all(abs(entry.kind_score - softmax) < 0.005 for entry in found if entry.kind_label)


def test_a_classifier_that_mixes_its_batch_still_gets_each_object(client):
    model = Model()
    picture, flat = model.input((1, 1, 1, 3), np.float32), model.tensor((3,), np.float32)
    model.operator("RESHAPE", [picture, ints([-1])], [flat])
    model.operator("RESHAPE", [flat, ints([-1, 3])], [model.output((1, 3), np.float32)])
    options = {"classifier": model.serialize(), "classifier_std": 64}
    with client.load_detector(yolo(), 128, 64, **options) as detector:
        assert [found.kind for found in detector.detect(scene())] == [0, 2]


def test_pipelines_that_differ_share_their_weights(start_daemon):
    rng = np.random.default_rng(0)
    weights = rng.normal(size=(2, 512, 768)).astype(np.float32)
    frame = rng.integers(0, 256, 768, np.uint8)

    def load(weights, side):
        model = Model()
        picture = model.input((1, 16, 16, 3), np.float32)
        operands = [picture, model.constant(weights)]
        model.operator("FULLY_CONNECTED", operands, [model.output((1, 512), np.float32)])
        pipeline = {"pixel_format": "rgb", "width": side, "height": side, "mean": 0, "std": 255}
        return client.prepare(model.serialize(), pipeline=pipeline)

    def copies():
        return round(client.status()["device"]["used_bytes"] / weights[0].nbytes)

    with start_daemon().connect() as client:
        first, second = load(weights[0], 20), load(weights[0], 16)
        assert copies() == 1
        other = load(weights[1], 16)
        assert copies() == 2
        first.close()
        assert copies() == 2
        for model, own in zip((second, other), weights, strict=True):
            expected = own @ frame / 255
            np.testing.assert_allclose(model.run(frame)[0][0], expected, atol=1e-3)
            model.close()
        assert copies() == 0


def test_asyncio(daemon):
    async def detect():
        async with await armcld.aio.connect(daemon.socket) as client:
            detector = await client.load_detector(yolo(), 128, 64)
            frame = await client.shared_array((64, 128, 3), np.uint8)
            return await detector.detect(frame)

    assert [found.box for found in asyncio.run(detect())] == [SQUARE, BAR]


def test_the_c_example(daemon, tmp_path):
    (tmp_path / "detector").write_bytes(yolo())
    (tmp_path / "classifier").write_bytes(colour_classifier())
    done = subprocess.run(
        [harness.BUILD / "client/examples/objects", "128", "64", "detector", "classifier"],
        input=to_nv12(scene()).tobytes() + to_nv12(scene()[..., ::-1]).tobytes(),
        capture_output=True,
        cwd=tmp_path,
        env=harness.environment({"ARMCLD_SOCKET": daemon.socket}),
        timeout=harness.TIMEOUT,
        check=True,
    )
    assert done.stdout.decode().splitlines() == [
        "frame 0: men's hat (red) 0.88 at 16,16",
        "frame 0: ball (blue) 0.75 at 80,24",
        "frame 1: men's hat (blue) 0.88 at 16,16",
        "frame 1: ball (red) 0.75 at 80,24",
    ]


def test_tensors_by_name_and_real_values(client):
    with client.prepare(mirror((4,), np.int8, scale=0.5, zero_point=3).serialize()) as model:
        assert model.run({"in": np.int8([1, 2, 3, 4])})["out"].tolist() == [1, 2, 3, 4]
        real = model.run(np.array([0.8, -1, 1e9, np.nan]), quantize=True)
        assert real["out"].tolist() == [1, -1, 62, 0]
        with pytest.raises(armcld.InvalidError, match=r"named \['x'\]; the model's are \['in'\]"):
            model.run({"x": np.int8([1, 2, 3, 4])})
        with pytest.raises(KeyError, match="does not name one output"):
            real["in"]
        with pytest.raises(armcld.DtypeError):
            model.run(np.zeros(4))


# ---------------------------------------------------------------- published models


@pytest.mark.slow
def test_ssd_and_its_classifier_equal_separate_requests(client, shared):
    ssd, mobilenet = (
        shared / "models" / name
        for name in ("ssd_mobilenet_v1_300_uint8", "mobilenet_v2_1.0_224_int8")
    )
    frame = np.load(ssd / "input_1_0.npy")[0]
    boxes, classes, scores = (np.load(ssd / f"output_1_{i}.npy")[0] for i in range(3))
    classifier = mobilenet / "model.tflite"
    with client.load_detector(
        ssd / "model.tflite", 300, 300, classifier=classifier, max_classified=3
    ) as detector:
        found = detector.detect(frame)
    count = np.count_nonzero(scores >= 0.5)
    assert 0 < count < 3
    assert [(it.class_id, it.score) for it in found] == [*zip(classes, scores, strict=True)][:count]
    expected = np.clip(boxes[:count, [1, 0, 3, 2]] * 300, 0, 300)
    np.testing.assert_allclose([it.box for it in found], expected, atol=1e-3)
    assert (found[0].label, found[0].kind_label) == ("cup", "espresso")
    pipeline = {"width": 300, "height": 300, "crops": 1}
    with client.prepare(classifier, pipeline=pipeline) as alone:
        for it in found:
            (chances,) = alone.run(frame.ravel(), np.float32([it.box]), quantize=True)
            assert (it.kind, it.kind_score) == (chances.argmax(), chances.max())


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("tflite/yolov5n_int8", "yolov5"),
        ("tflite/seeed_yolov5_face_int8", "yolov5"),
        ("tflite/yolov8n_android", "yolov8"),
        ("tflite/openmv_yolov8n_192", "yolov8"),
        ("onnx/yolox_nano", "yolox"),
        ("onnx/frcnn_shapes_fpn", "faster_rcnn"),
        ("tflite/ultraface_rfb", None),
        ("tflite/arm_ssd_mnv3_int8", None),
    ],
)
def test_published_detectors_are_recognised(client, shared, name, kind):
    path = shared / "zoo" / name / f"model.{name.partition('/')[0]}"
    assert client.validate(path).detector == kind
    if kind:
        info = client.validate(path, pipeline=FRAME | {"detector": "auto"})
        assert [tensor.name for tensor in info.outputs] == ["boxes", "scores", "classes"]


def test_an_onnx_classifier_with_a_fixed_batch_is_widened(client, shared):
    options = {"classifier": shared / "zoo/onnx/mlperf_vww_qdq/model.onnx", "classifier_std": 255}
    info = client.validate(yolo(), pipeline=FRAME | {"detector": "auto", **options})
    assert (info.outputs[-1].shape, info.outputs[-1].variable_rows) == ((4,), True)
    assert "all_rows" not in info.operators

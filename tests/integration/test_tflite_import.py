"""The importer, on files that the tests write: what converters emit, and what it must refuse."""

import itertools
import re
import struct

import numpy as np
import pytest

import armcld
from harness import tflite_writer as writer
from harness.samples import relu_model
from harness.tflite_writer import Model, ints

BYTES = np.arange(24, dtype=np.uint8)


def single(op, shape, output_shape, *parameters, dtype=np.uint8, **options):
    model = Model()
    source = model.input(shape, dtype, scale=0.5)
    model.operator(op, [source, *parameters], [model.output(output_shape, dtype, 0.5)], **options)
    return model


def reshaper():
    return single("RESHAPE", [1, 4, 6], [1, 24], ints([1, 24]))


def run(client, model, *arrays, **options):
    data = model.serialize() if isinstance(model, Model) else model
    with client.prepare(data, **options) as prepared:
        return prepared.run(*arrays)


def refusal(client, model, code, **options):
    data = model.serialize() if isinstance(model, Model) else model
    with pytest.raises(armcld.Error) as caught:
        client.validate(data, **options)
    assert caught.value.code == code, caught.value.message
    return caught.value.message


@pytest.mark.parametrize(
    ("parameters", "options"),
    [
        ([ints([3, -1])], {}),
        ([np.array([3, 8], np.int64)], {}),
        ([], {"new_shape": [-1, 8]}),
        ([ints([3, 8])], {"new_shape": [24]}),
        ([writer.OMITTED], {"new_shape": [3, 8]}),
        ([ints([9, 9]).reshape(1, 2)], {"new_shape": [3, 8]}),
    ],
)
def test_reshape_takes_its_shape_from_a_tensor_or_an_option(client, parameters, options):
    model = single("RESHAPE", [24], [3, 8], *parameters, **options)
    with client.prepare(model.serialize()) as prepared:
        assert prepared.info.dispatches == 0
        np.testing.assert_array_equal(prepared.run(BYTES)[0], BYTES.reshape(3, 8))


def test_an_operator_that_computes_is_counted_as_a_dispatch(client):
    assert client.prepare(relu_model([24])).info.dispatches == 1


@pytest.mark.parametrize("new_shape", [[], [0]])
def test_reshape_to_a_scalar(client, new_shape):
    info = client.validate(single("RESHAPE", [1, 1], [], new_shape=new_shape).serialize())
    assert info.outputs[0].shape == ()


def test_names_types_and_quantization_are_reported(client):
    model = Model()
    source = model.input([1, 8], np.int8, 0.25, -3, name="bïld\n\x1b".encode() + b"\xff")
    model.tensors[source][7] = ints([-1, 8])
    model.operator("DEQUANTIZE", [source], [model.output([], np.float32, scale=0.0, name="")])
    info = client.validate(model.serialize())
    source, output = *info.inputs, *info.outputs
    assert (source.name, source.dtype, source.shape) == ("bïld???", "QASYMM8_SIGNED", (1, 8))
    assert (source.scale, source.zero_point) == (0.25, -3)
    assert (output.name, output.dtype, output.shape) == ("tensor_1", "F32", (1, 8))


def test_outputs_may_repeat_or_be_inputs_or_constants(client):
    model = reshaper()
    spare = model.input([2], np.float32)
    model.outputs += [model.outputs[0], model.inputs[0], model.constant(ints([7, 8]))]
    model.tensor([-5], np.float64)  # unused, so its faults do not matter
    model.tensors[spare][3] = model.tensors[0][3]
    outputs = run(client, model, BYTES.reshape(1, 4, 6), np.zeros(2, np.float32))
    assert [output.ravel().tolist() for output in outputs] == [BYTES.tolist()] * 3 + [[7, 8]]


def test_old_and_new_opcode_fields(client):
    for dropped in (0, 3):
        model = reshaper()
        del model.codes[0][dropped]
        assert client.validate(model.serialize()).operators == {"reshape": 1}


def test_data_may_follow_the_flatbuffer(client):
    model = reshaper()
    model.buffers[1] = {1: ("Q", 0), 2: ("Q", 8)}
    model.buffers[1][1] = ("Q", len(model.serialize()))
    data = model.serialize() + ints([2, 12]).tobytes() + b"PK\x03\x04 an archive of metadata"
    assert client.validate(data).outputs[0].shape == (2, 12)


def test_a_change_of_scale_is_ignored_where_the_interpreter_ignores_it(client):
    model = single("PAD", [24], [26], ints([1, 1]).reshape(1, 2))
    model.tensors[model.outputs[0]][4] = {2: np.float32([3]), 3: np.int64([9])}
    assert run(client, model, BYTES)[0].tolist() == [9, *BYTES, 9]


def test_softmax_writes_256ths_whatever_its_output_says(client):
    model = single("SOFTMAX", [1, 4], [1, 4], beta=1.0)
    assert run(client, model, np.zeros((1, 4), np.uint8))[0].tolist() == [[64] * 4]


def test_slice_with_an_ellipsis_a_new_axis_and_five_dimensions(client):
    data = BYTES.reshape(1, 2, 3, 2, 2)
    expected = data[..., ::-1, None, 1]
    entries = ints([0, 0, 0, 1]), ints([0, 0, 0, 2]), ints([1, -1, 1, 1])
    masks = {"ellipsis_mask": 1, "begin_mask": 2, "end_mask": 2, "new_axis_mask": 4}
    model = single(
        "STRIDED_SLICE", data.shape, expected.shape, *entries, **masks, shrink_axis_mask=8
    )
    np.testing.assert_array_equal(run(client, model, data)[0], expected)


def test_stored_shapes_of_intermediates_are_not_believed(client):
    model = Model()
    source = model.input([1, 6, 4], np.float32)
    rows = model.tensor([1, 1, 1], np.float32)
    model.operator("RESHAPE", [source, ints([1, -1, 2])], [rows])
    model.operator("MEAN", [rows, ints([1])], [model.output([1, 1], np.float32)])
    data = BYTES.astype(np.float32).reshape(1, 6, 4)
    assert run(client, model, data)[0].tolist() == [[11, 12]]


@pytest.mark.parametrize("is_constant", [True, False])
@pytest.mark.parametrize("shape", [(1, 3), (3, 1), (1, 1, 3)])
def test_a_bias_may_have_any_shape_of_its_size(client, shape, is_constant):
    model, bias = Model(), np.float32([10, 20, 30]).reshape(shape)
    source = model.input([1, 3], np.float32)
    given = model.constant(bias) if is_constant else model.input(shape, np.float32)
    inputs = [source, np.eye(3, dtype=np.float32), given]
    model.operator("FULLY_CONNECTED", inputs, [model.output([1, 3], np.float32)])
    model.outputs.append(given)
    total, same = run(client, model, np.float32([[1, 2, 3]]), *([] if is_constant else [bias]))
    assert total.tolist() == [[11, 22, 33]]
    np.testing.assert_array_equal(same, bias, strict=True)


def combiner(op, first, second):
    """Its first operand is an input, and so is the second unless that is an array."""
    model = Model()
    operands = [
        shape if isinstance(shape, np.ndarray) else model.input(shape, np.float32)
        for shape in (first, second)
    ]
    model.operator(op, operands, [model.output([], np.float32)])
    return model


@pytest.mark.parametrize("op", ["SUB", "MUL"])
@pytest.mark.parametrize(
    "shapes", [((1, 2, 2, 3), (1, 3)), ((1, 2), (1, 2, 2)), ((1,), (1, 2, 2)), ((1, 1), (1, 2))]
)
def test_each_sample_is_broadcast_by_itself(client, op, shapes):
    rng, function = np.random.default_rng(0), {"SUB": np.subtract, "MUL": np.multiply}[op]
    a, b = (rng.integers(1, 99, (2, *shape[1:])).astype(np.float32) for shape in shapes)
    alone = np.concatenate([function(a[[i]], b[[i]]) for i in range(2)])
    (output,) = run(client, combiner(op, *shapes), a, b, batch_size=2)
    np.testing.assert_array_equal(output, alone, strict=True)


def test_batch_size_reaches_reshapes_and_slices(client):
    model = Model()
    source = model.input([1, 2, 4], np.uint8, 0.5)
    sliced, flat = model.tensor([1, 2, 2], np.uint8, 0.5), model.tensor([1, 4], np.uint8, 0.5)
    bounds = ints([0, 0, 1]), ints([1, 2, 3]), ints([1, 1, 1])
    model.operator("STRIDED_SLICE", [source, *bounds], [sliced])
    model.operator("RESHAPE", [sliced, ints([1, -1])], [flat])
    model.operator("RESHAPE", [flat], [model.output([2, 2], np.uint8, 0.5)], new_shape=[2, 2])
    data = BYTES.reshape(3, 2, 4)
    (output,) = run(client, model, data, batch_size=3)
    np.testing.assert_array_equal(output, data[..., 1:3].reshape(6, 2))


@pytest.mark.parametrize(
    "model",
    [
        single("TRANSPOSE", [1, 4], [4, 1], ints([1, 0])),
        single("MEAN", [1, 4], [4], ints([-2])),
        combiner("ADD", (1, 4), np.ones((2, 4), np.float32)),
        combiner("PRELU", (1, 4), np.ones((2, 4), np.float32)),
        combiner("MUL", (1, 4), np.ones((2, 1, 4), np.float32)),
        single("PAD", [1, 4], [2, 4], ints([1, 0, 0, 0]).reshape(2, 2)),
        single("CONCATENATION", [1, 4], [2, 4], 0, axis=0),
        single("STRIDED_SLICE", [1, 4], [4], ints([0]), ints([1]), ints([1]), shrink_axis_mask=1),
        single("SLICE", [2, 4], [1, 4], ints([1, 0]), ints([1, 4])),
        single("PACK", [1, 4], [1, 1, 4], axis=0),
        single("UNPACK", [1, 4], [4], axis=0),
        single("EXPAND_DIMS", [1, 4], [1, 1, 4], ints([-3])),
        single("REVERSE_V2", [1, 4], [1, 4], ints([0])),
        single("TILE", [1, 4], [2, 4], ints([2, 1])),
        single("BROADCAST_TO", [1, 4], [3, 1, 4], ints([3, 1, 4])),
        single("GATHER", [1, 4], [1, 4], ints([0]), axis=0),
        single("GATHER_ND", [1, 4], [4], ints([0])),
        single("SUM", [1, 4], [4], ints([0])),
        combiner("MAXIMUM", (1, 4), np.ones((2, 4), np.float32)),
        combiner("BATCH_MATMUL", (1, 2, 4), np.ones((2, 4, 3), np.float32)),
        combiner("BATCH_MATMUL", (1, 1), (1, 3)),
    ],
)
def test_batch_size_is_refused_where_it_would_mix_samples(client, model):
    client.validate(model.serialize())
    assert "works along the batch axis" in refusal(client, model, "unsupported", batch_size=4)


def test_all_unsupported_parts_are_listed(client):
    model = Model()
    floats, wide = model.input([1, 4], np.float32), model.input([1, 4], np.int16, 0.1)
    weights = model.constant(np.ones((4, 4), np.int8), scale=0.1)
    variable = model.tensor([4], np.float32)
    model.tensors[variable][5] = ("?", True)
    shape = model.tensor([2], np.int32)

    def add(op, *inputs, **options):
        model.operator(op, inputs, [model.output([1, 4], np.float32)], **options)

    for op in ("CUMSUM", "WHERE", "CUMSUM", "FlexErf"):
        add(op, floats)
    add("TANH", wide)
    add("FULLY_CONNECTED", floats, weights, weights_format=1)
    add("ADD", floats, floats, fused_activation_function=writer.TANH)
    add("MUL", floats, variable)
    model.operator("SHAPE", [floats], [shape])
    add("RESHAPE", floats, shape)
    add("RESHAPE", floats, model.input([2], np.int32))
    add("RELU", model.input([1], np.bool_))
    add("ABS", floats)
    model.codes[-1] = {0: ("b", 127), 3: ("i", 9999)}
    parts = refusal(client, model, "unsupported").split(": ", 1)[1].split(". ")[0].split("; ")
    assert parts == [
        "CUMSUM (2 times)",
        "WHERE",
        "custom operator FlexErf",
        "TANH with int16 tensors",
        "FULLY_CONNECTED with shuffled weights",
        "ADD with TANH as fused activation",
        "MUL with variable tensors",
        "RESHAPE with parameters that are computed at run time",
        "RELU with bool tensors",
        "builtin operator 9999",
    ]


def test_an_edge_tpu_build_is_named(client):
    assert "Edge TPU" in refusal(client, single("edgetpu-custom-op", [1], [1]), "unsupported")


POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"


@pytest.mark.parametrize(
    ("data", "name"),
    [
        (b"", "empty"),
        (POINTER, "Git LFS pointer"),
        (b"\xef\xbb\xbf\r\n" + POINTER.replace(b"\n", b"\r\n"), "Git LFS pointer"),
        (b"\x08\x07\x12\x07pytorch\x1a\x042.10:\x00", "ONNX"),
        (b"\x08\x09:\x05\x12\x03net", "ONNX"),
        (b"PK\x03\x04" + bytes(40), "zip archive"),
        (b"\x89HDF\r\n\x1a\n", "Keras"),
        (b"\n\n<!DOCTYPE html>", "HTML"),
        (b"\xff\xd8\xff\xe0\x00\x10JFIF", "JPEG"),
        (b"some other file", "TFL3"),
    ],
)
def test_other_formats_are_named(client, data, name):
    assert name in refusal(client, data, "model")


@pytest.mark.parametrize(
    ("table", "field", "value", "place", "fault"),
    [
        ("tensors", 0, ints([1, -4, 6]), "tensor 0", r"dimension 1 .* negative \(-4\)"),
        ("tensors", 4, {2: np.ones(3, "f"), 3: np.zeros(2, "q")}, "tensor 0", "2 zero points"),
        ("operators", 0, ("I", 5), "operator 0", "operator code index 5"),
        ("operators", 1, ints([77, 2]), r"operator 0 \(RESHAPE\)", "tensor index 77"),
        ("operators", 1, ints([-1, 2]), "operator 0", "input 0 is missing"),
        ("operators", 2, ints([]), "operator 0", "0 outputs"),
        ("buffers", 0, b"123", "operator 0", "tensor 't2' needs 8 bytes.* holds 3"),
    ],
)
def test_damage_is_located(client, table, field, value, place, fault):
    model = reshaper()
    getattr(model, table)[table == "buffers"][field] = value
    pattern = rf"damaged at byte offset \d+, in {place}.*{fault}"
    assert re.search(pattern, refusal(client, model, "model"))


def test_a_bad_offset_is_reported_where_it_lies(client):
    data = bytearray(reshaper().serialize())
    position = data.index(ints([3, 1, 4, 6]).tobytes())
    struct.pack_into("<I", data, position, 2**30)
    assert f"at byte offset {position}, in tensor 0" in refusal(client, bytes(data), "model")


def test_every_truncation_is_refused(client):
    data = reshaper().serialize()
    for size in range(8, len(data) - 1, 3):
        assert "truncated" in refusal(client, data[:size], "model")


@pytest.mark.parametrize("scale", [-1, np.nan, np.inf])
def test_a_bad_scale_names_its_tensor(client, scale):
    model = reshaper()
    model.tensors[0][4][2] = np.float32([scale])
    assert "'t0'" in refusal(client, model, "quantization")


def detector(**changes):
    options = {"max_detections": 3, "max_classes_per_detection": 2, "num_classes": 2}
    options |= {"nms_score_threshold": 0.1, "nms_iou_threshold": 0.5, "use_regular_nms": True}
    options |= dict.fromkeys(("y_scale", "x_scale", "h_scale", "w_scale"), 5) | changes
    model = Model()
    inputs = [model.input([1, 5, size], np.float32) for size in (4, 3)]
    outputs = [model.output([], np.float32) for _ in range(4)]
    given = {key: value for key, value in options.items() if value is not None}
    model.operator(
        "TFLite_Detection_PostProcess", [*inputs, np.ones((5, 4), "f")], outputs, **given
    )
    return model


def test_detection_options(client):
    info = client.validate(detector().serialize())
    assert [output.shape for output in info.outputs] == [(1, 6, 4), (1, 6), (1, 6), (1,)]
    assert "num_classes is missing" in refusal(client, detector(num_classes=None), "model")
    model = detector()
    model.operators[0][5] = model.operators[0][5][-40:]
    assert "outside their own 40 bytes" in refusal(client, model, "model")


def test_a_small_file_cannot_describe_an_enormous_model(client):
    """Every entry of the list of operators points to one table, which has many inputs."""
    model = single("CONCATENATION", [1], [1], *itertools.repeat(0, 20000))
    model.operators += [{}] * 20000
    data = bytearray(model.serialize())
    start = data.index(struct.pack("<I", 20001)) + 4
    target = start + struct.unpack_from("<I", data, start)[0]
    for position in range(start, start + 4 * 20001, 4):
        struct.pack_into("<I", data, position, target - position)
    assert "limit" in refusal(client, bytes(data), "limit")

"""The .tflite operators that become other operators or constants, and what they refuse."""

import struct

import numpy as np
import pytest

import armcld
from harness.references import SEED
from harness.samples import ramp
from harness.tflite_compositions import F32, Builder, scalar
from harness.tflite_models import COMPOSITIONS
from harness.tflite_writer import VALID, Model, ints


def start(shape):
    builder = Builder(np.random.default_rng(SEED), F32)
    return builder, *builder.noise(shape)


def assert_gives(client, builder, expected, **options):
    with client.prepare(builder.model.serialize(), **options) as model:
        for got, wanted in zip(model.run(*builder.arrays), expected, strict=True):
            np.testing.assert_allclose(got, wanted, 1e-5, 1e-4)
        return model.info


@pytest.mark.slow
@pytest.mark.parametrize("name", COMPOSITIONS)
def test_against_numpy(client, name):
    for sample in COMPOSITIONS[name](np.random.default_rng(SEED)):
        with client.prepare(sample.model, share_memory=False) as model:
            for got, wanted in zip(model.run(*sample.inputs), sample.expected, strict=True):
                assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape), sample.about
                if name == "hybrid_weights":
                    np.testing.assert_allclose(got, wanted, 1e-5, 1e-4, err_msg=sample.about)
                else:
                    np.testing.assert_array_equal(got, wanted, sample.about)


def test_folded_sizes_leave_no_node(client):
    sample = next(COMPOSITIONS["shape_arithmetic"](np.random.default_rng(SEED)))
    assert client.validate(sample.model).operators == {"reshape": 1}


def test_a_long_chain_of_sizes_is_folded(client):
    b, x, array = start([2, 3])
    shape = b.step("SHAPE", [x])
    for _ in range(1001):
        shape = b.step("REVERSE_V2", [shape, ints([0])])
    assert (
        assert_gives(client, *b.finish("RESHAPE", [x, shape], array.reshape(3, 2))).dispatches == 0
    )


def test_folding_stops_at_its_limit(client):
    b, x, array = start([2, 3])
    wide = b.step("TILE", [b.step("SHAPE", [x]), ints([33])])
    b.finish("RESHAPE", [x, b.step("SLICE", [wide, ints([1]), ints([2])])], array)
    with pytest.raises(armcld.UnsupportedError, match=r"RESHAPE with parameters from .* 64 values"):
        client.validate(b.model.serialize())


@pytest.mark.parametrize(
    ("op", "parameters", "outputs", "options", "message"),
    [
        ("SPLIT_V", [ints([1, 2]), scalar(1)], 2, {}, "2 parts must add up"),
        ("SPLIT_V", [ints([-1, -1]), scalar(1)], 2, {}, "2 parts must add up"),
        ("SPLIT_V", [ints([5, -1]), scalar(1)], 2, {}, "2 parts must add up"),
        ("UNPACK", [], 2, {"axis": 1}, "2 parts must add up"),
        ("UNPACK", [], 2, {"axis": 2}, "axis is 2; it must be from -2 to 1"),
        ("SLICE", [ints([0, 3]), ints([1, 2])], 1, {}, "2 elements from 3 along axis 1"),
        ("TILE", [ints([1, -2])], 1, {}, r"\[1,-2\]; each size"),
        ("BROADCAST_TO", [ints([2, 5])], 1, {}, r"1 or those of \[2,5\]"),
        ("MIRROR_PAD", [ints([0, 0, 4, 0]).reshape(2, 2)], 1, {}, "at most 3 elements"),
        ("DEPTH_TO_SPACE", [], 1, {"block_size": 2}, "blocks of 2"),
        ("GATHER", [ints([0])], 1, {"axis": 0, "batch_dims": 1}, "batch_dims is 1"),
        ("TOPK_V2", [scalar(5)], 2, {}, "k is 5"),
    ],
)
def test_a_bad_parameter_is_named(client, op, parameters, outputs, options, message):
    model = Model()
    results = [
        model.output([], (np.float32, np.int32)[op == "TOPK_V2" and n]) for n in range(outputs)
    ]
    model.operator(op, [model.input([2, 4], np.float32), *parameters], results, **options)
    with pytest.raises(armcld.InvalidError, match=f"{op}_0.*{message}"):
        client.validate(model.serialize())


@pytest.mark.parametrize(
    ("field", "values", "rule"),
    [
        (3, [0, 2], "a list is too short"),
        (5, [0, 2, 1], "an index is out of range"),
        (3, [0, 3, 0, 3], "needs a value"),
    ],
)
def test_a_damaged_sparse_tensor_is_refused(client, field, values, rule):
    model = Model()
    weights = model.sparse_constant(np.float32([[1, 2], [0, 3], [0, 0]]), 1)
    model.tensors[weights][6][2][1][field] = {0: ints(values)}
    model.operator("DENSIFY", [weights], [model.output([], np.float32)])
    with pytest.raises(armcld.Error, match=f"damaged.*sparse tensor.*{rule}"):
        client.validate(model.serialize())


@pytest.mark.slow
def test_sparse_weights_need_no_densify(client):
    b, x, array = start([3, 8])
    weights = np.kron(np.eye(2), ramp((2, 4))).astype(np.float32)
    assert_gives(
        client,
        *b.finish("FULLY_CONNECTED", [x, b.model.sparse_constant(weights, 4)], array @ weights.T),
    )


@pytest.mark.slow
@pytest.mark.parametrize("padding", [1, 2])
def test_mediapipe_transposed_convolution(client, padding):
    b, x, array = start([1, 4, 6, 3])
    weights, bias = ramp((5, 2, 3, 3), np.float32), ramp((5,), np.float32)
    expected = np.einsum("nhwi,oyxi->nhywxo", array, weights).reshape(1, 8, 18, 5) + bias
    b.finish("Convolution2DTransposeBias", [x, weights, bias], expected)
    b.model.operators[0][5] = struct.pack("<3i", padding, 3, 2)
    assert_gives(client, b, [expected])


@pytest.mark.slow
def test_suppression_without_scores(client):
    b, _, _ = start([])
    boxes = b.feed(np.float32([[0, 0, 2, 2], [0, 0, 2, 2.1], [5, 5, 4, 4]]))
    inputs = [
        boxes,
        b.feed(np.float32([0.5, 0.6, 0.4])),
        scalar(4),
        *(scalar(value, np.float32) for value in (0.5, 0)),
    ]
    assert_gives(client, *b.finish("NON_MAX_SUPPRESSION_V4", inputs, ints([1, 2, 0, 0]), scalar(2)))


@pytest.mark.slow
@pytest.mark.parametrize(("crop", "saved"), [(1, 2), (4, 0)])
def test_blocks_around_a_convolution_become_its_dilation(client, crop, saved):
    b, x, array = start([2, 7, 8, 4])
    block, weights = ints([2, 3]), ramp((1, 3, 3, 4), np.float32)
    blocks = b.step("SPACE_TO_BATCH_ND", [x, block, ints([2, 3, 3, 4]).reshape(2, 2)], np.float32)
    sums = b.step(
        "DEPTHWISE_CONV_2D", [blocks, weights], np.float32, padding=VALID, stride_w=1, stride_h=1
    )
    padded = np.pad(array, [(0, 0), (2, 3), (3, 4), (0, 0)])
    whole = sum(
        padded[:, 2 * y : 2 * y + 8, 3 * x : 3 * x + 9] * weights[0, y, x]
        for y, x in np.ndindex(3, 3)
    )
    _, expected = b.finish(
        "BATCH_TO_SPACE_ND",
        [sums, block, ints([0, crop, 0, 1]).reshape(2, 2)],
        whole[:, :-crop, :-1],
    )
    fused, apart = (assert_gives(client, b, expected, fuse=fuse) for fuse in (True, False))
    assert apart.dispatches - fused.dispatches == saved

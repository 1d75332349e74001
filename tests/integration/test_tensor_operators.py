"""The tensor operators' refusals, and their handling of variable rows and constants."""

import itertools

import numpy as np
import pytest

import armcld
from armcld import Graph, Tensor
from harness.layer import layer
from harness.references import cases_of, check_cases
from harness.tangles import check_tangle

IMAGE = Tensor("F32", (1, 4, 4, 3), name="image")
BYTES = Tensor("QASYMM8", (1, 4, 4, 3), scale=0.5, name="bytes")
OTHER = Tensor("QASYMM8", scale=0.25, name="other")
LONG = Tensor("QASYMM8", (2**23 + 1,), scale=0.25)
VECTOR = Tensor("F32", (2,), name="vector")
SLICE = {"begin": [2], "end": [3], "strides": [1]}
BOTH_MODES = {"output_size": [2, 2], "align_corners": True, "half_pixel_centers": True}


@pytest.mark.parametrize(
    ("op", "inputs", "output", "params", "code", "words"),
    [
        ("add", {"a": IMAGE, "b": VECTOR}, None, {}, "input_shape", "[1,4,4,3] and [2]"),
        ("mul", {"a": IMAGE, "b": BYTES}, None, {}, "dtype", "'bytes'"),
        ("relu", Tensor("QASYMM8", (2,)), OTHER, {}, "quantization", "no scale"),
        ("leaky_relu", IMAGE, None, {"alpha": np.inf}, "param", "alpha is inf"),
        ("quantize", IMAGE, None, {}, "dtype", "QASYMM8"),
        ("reshape", IMAGE, None, {"shape": [5, -1]}, "input_shape", "48 elements"),
        ("reshape", IMAGE, None, {"shape": [-1, -1]}, "param", "shape[1] is -1"),
        ("reshape", IMAGE, Tensor("S32"), {"shape": [48]}, "dtype", "S32"),
        ("squeeze", IMAGE, None, {"axes": [1]}, "input_shape", "axis 1"),
        ("transpose", IMAGE, None, {"permutation": [0, 1, 1, 2]}, "param", "each of the 4"),
        ("pad", VECTOR, None, {"padding": [1, -1]}, "param", "padding[1] is -1"),
        ("pad", VECTOR, None, {"padding": [2**31 - 1] * 2}, "limit", "limit"),
        ("concatenation", {"inputs": [IMAGE, VECTOR]}, None, {}, "input_shape", "'vector'"),
        ("strided_slice", VECTOR, None, {**SLICE, "shrink_axis_mask": 1}, "param", "begin[0] is 2"),
        ("strided_slice", VECTOR, None, {**SLICE, "strides": [0]}, "param", "strides[0] is 0"),
        ("max_pool2d", BYTES, OTHER, {"size": [2, 2]}, "quantization", "'other'"),
        ("max_pool2d", IMAGE, None, {}, "param", "size is missing"),
        ("average_pool2d", IMAGE, None, {"size": [5, 1]}, "kernel_extent", "height is 5"),
        ("average_pool2d", IMAGE, None, {"size": [2, 2], "padding": [2] * 4}, "param", "below"),
        ("mean", IMAGE, None, {"axes": [4]}, "param", "from -4 to 3"),
        ("mean", LONG, OTHER, {"axes": [0]}, "overflow", "8388609"),
        ("arg_max", Tensor("F32", (2, 0)), Tensor("S32"), {}, "input_shape", "one element"),
        ("softmax", BYTES, OTHER, {}, "quantization", "1/256"),
        ("softmax", IMAGE, None, {"beta": -1}, "param", "beta is -1"),
        ("resize_bilinear", IMAGE, None, BOTH_MODES, "param", "at most one"),
        ("resize_nearest_neighbor", VECTOR, None, BOTH_MODES, "rank", "must be 4"),
    ],
)
def test_refusal(client, op, inputs, output, params, code, words):
    inputs = inputs if isinstance(inputs, dict) else {"input": inputs}
    output = output or Tensor("F32")
    graph = Graph(inputs.get("inputs", list(inputs.values())), [output])
    graph.add(op, inputs, {"output": output}, **params)
    with pytest.raises(armcld.Error) as caught:
        client.validate(graph)
    assert (caught.value.code, words in caught.value.message) == (code, True), caught.value.message


def test_concatenation_of_constants_and_inputs_is_redone_for_each_run(client):
    """More inputs than one dispatch takes, of which the first eight are constant."""
    constants = [Tensor("S32", data=np.full(2, n, np.int32)) for n in range(17)]
    source, output = Tensor("S32", (1,)), Tensor("S32")
    graph = Graph([source], [output])
    parts = [*constants[:9], source, *constants[9:]]
    graph.add("concatenation", {"inputs": parts}, {"output": output})
    with client.prepare(graph) as model:
        for value in (-1, -2):
            expected = np.insert(np.repeat(np.arange(17), 2), 18, value)
            np.testing.assert_array_equal(model.run(np.int32([value]))[0], expected)


def detections():
    """A graph so far, and the boxes that it keeps: as many as there are positive scores."""
    inputs = {
        "scores": Tensor("F32", (4, 1)),
        "boxes": Tensor("F32", data=np.float32([[10 * n, 0, 10 * n + 2, 3] for n in range(4)])),
        "batch_index": Tensor("S32", data=np.zeros(4, np.int32)),
    }
    kept = {"scores": "F32", "boxes": "F32", "classes": "S32", "batch_index": "S32"}
    kept = {role: Tensor(dtype, name=f"kept_{role}") for role, dtype in kept.items()}
    graph = Graph([inputs["scores"]], [])
    graph.add("box_nms_limit", inputs, kept, first_class=0)
    return graph, kept["boxes"]


def append(graph, op, inputs, **params):
    output = Tensor("F32")
    inputs = inputs if isinstance(inputs, dict) else {"input": inputs}
    graph.add(op, inputs, {"output": output}, **params)
    return output


@pytest.mark.slow
def test_variable_rows_pass_through(client):
    graph, boxes = detections()
    x = append(graph, "add", {"a": boxes, "b": Tensor("F32", data=np.float32([1, 2, 3, 4]))})
    x = append(graph, "concatenation", {"inputs": [x, boxes]}, axis=1)
    x = append(graph, "reshape", x, shape=[-1, 2, 2, 2])
    x = append(graph, "transpose", x, permutation=[0, 3, 2, 1])
    x = append(graph, "max_pool2d", x, size=[2, 1])
    x = append(graph, "squeeze", append(graph, "relu", x))
    graph.outputs.append(append(graph, "softmax", append(graph, "mean", x, axes=[1])))
    with client.prepare(graph) as model:
        assert model.outputs[0].variable_rows
        for count in (3, 0, 1):
            scores = np.float32([[(4 - n) * (n < count)] for n in range(4)])
            rows = np.float32([[10 * n, 0, 10 * n + 2, 3] for n in range(count)]).reshape(-1, 4)
            terms = np.hstack([rows + np.arange(1, 5), rows]).reshape(-1, 2, 2, 2).max(3).mean(2)
            expected = np.exp(terms) / np.exp(terms).sum(1, keepdims=True)
            np.testing.assert_allclose(model.run(scores)[0], expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("op", "params"),
    [
        ("reshape", {"shape": [-1]}),
        ("transpose", {"permutation": [1, 0]}),
        ("mean", {"axes": [0]}),
        ("pad", {"padding": [1, 0, 0, 0]}),
        ("strided_slice", {"begin": [1, 0], "end": [4, 4], "strides": [1, 1]}),
    ],
)
def test_variable_rows_cannot_be_mixed(client, op, params):
    graph, boxes = detections()
    graph.outputs.append(append(graph, op, boxes, **params))
    with pytest.raises(armcld.Error, match="rows of tensor 'kept_boxes' depend on the data"):
        client.validate(graph)


def test_softmax_cannot_run_along_variable_rows(client):
    graph, boxes = detections()
    graph.outputs.append(append(graph, "softmax", append(graph, "mean", boxes, axes=[1])))
    with pytest.raises(armcld.Error, match=r"softmax.*depend on the data"):
        client.validate(graph)


@pytest.mark.slow
def test_the_launch_shapes_of_a_gpu(start_daemon):
    """A GPU gets short runs and many lanes, where a CPU gets long runs and few."""
    env = layer(gpu=1, compute_units=100, guards=1)
    ops = ("softmax", "mean", "max_pool2d", "arg_max", "add", "relu", "pad", "concatenation")
    with start_daemon(env=env).connect() as client:
        for op in (*ops, "quantize", "resize_bilinear", "resize_nearest_neighbor"):
            assert check_cases(client, cases_of(op), shared=False, share_memory=False)
        for seed in range(6):
            assert check_tangle(client, seed, 24, share_memory=False) > 0


@pytest.mark.parametrize("dtype", ["U8", "F16", "F32", "S64"])
def test_every_transpose_of_a_large_tensor(client, dtype):
    source = armcld.Tensor(dtype, (3, 20, 17, 12))
    data = np.random.default_rng(0).integers(0, 256, source.shape).astype(source.storage)
    orders, graph = list(itertools.permutations(range(4))), armcld.Graph([source], [])
    for order in orders:
        graph.outputs.append(armcld.Tensor(dtype))
        graph.add("transpose", {"input": source}, {"output": graph.outputs[-1]}, permutation=order)
    with client.prepare(graph) as model:
        for order, got in zip(orders, model.run(data), strict=True):
            np.testing.assert_array_equal(got, data.transpose(order))

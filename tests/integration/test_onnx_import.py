"""The ONNX importer: what it makes of a file, and how it refuses one."""

import os

import numpy as np
import pytest

import armcld
from harness.onnx_models import END, F32, Net, helper, noise, onnx

RNG = np.random.default_rng(0)
IMAGE = noise(RNG, 1, 8, 6, 6)
KERNEL = noise(RNG, 8, 8, 3, 3)


def refusal(client, source, code, **options):
    with pytest.raises(armcld.Error) as caught:
        client.validate(source, **options)
    assert caught.value.code == code, caught.value.message
    return caught.value.message


def operators(client, net, *outputs):
    """Without reshape, which copies nothing."""
    counts = dict(client.validate(net.file(*outputs)).operators)
    return {op: count for op, count in counts.items() if op != "reshape"}


def convolved(net, x, weights=KERNEL[..., :1, :1], *bias):
    """A 1x1 kernel needs no transpose of its own."""
    return net.Conv(x, weights, *bias)


def test_the_layout_changes_only_at_the_ports(client):
    net = Net()
    x = convolved(net, net.input(IMAGE))
    gate = net.Sigmoid(convolved(net, net.GlobalAveragePool(x)))
    left, right = net.Split(net.Mul(x, gate), outputs=2, axis=1)
    x = net.Concat(
        net.Pad(net.Slice(left, [1], [END], [3]), [0, 0, 0, 1, 0, 0, 0, 0]), right, axis=1
    )
    x = convolved(net, net.Resize(net.Softmax(x, axis=1), None, [1.0, 1, 2, 2]))
    assert operators(client, net, x)["transpose"] == 2
    shuffled = net.Transpose(net.Reshape(x, [1, 2, 4, 12, 12]), perm=[0, 2, 1, 3, 4])
    x = convolved(net, net.Reshape(shuffled, [1, 8, 12, 12]))
    assert operators(client, net, x)["transpose"] == 3
    rows = net.Reshape(net.Transpose(x, perm=[0, 2, 3, 1]), [1, -1, 4])
    assert operators(client, net, rows)["transpose"] == 2


def test_normalisation_and_relu_leave_no_work_for_a_run(client):
    net = Net()
    x = net.Transpose(net.input(IMAGE.reshape(1, 6, 6, 8)), perm=[0, 3, 1, 2])
    scale, bias, mean = noise(RNG, 3, 8)
    y = net.Relu(
        net.BatchNormalization(
            convolved(net, x), scale, bias, mean, np.full(8, 4, F32), epsilon=0.0
        )
    )
    file = net.file(net.Transpose(y, perm=[0, 2, 3, 1]))
    with client.load_model(file, variants=["gemm.floats"]) as model:
        outputs = model.run(*net.arrays, profile=True)
    assert [dispatch.kernel for dispatch in outputs.dispatches] == ["gemm_float"]
    wanted = (net.arrays[0] @ KERNEL[..., 0, 0].T - mean) / 2 * scale + bias
    np.testing.assert_allclose(outputs[0], np.maximum(wanted, 0), atol=1e-5)


def test_a_result_with_another_reader_is_not_scaled_in_place(client):
    net = Net()
    y = convolved(net, net.input(IMAGE))
    with client.load_model(net.file(y, net.Relu(net.Mul(y, 3.0)))) as model:
        plain, scaled = model.run(IMAGE)
    np.testing.assert_array_equal(scaled, np.maximum(3 * plain, 0))


def test_a_qdq_model_stays_in_bytes(client):
    net = Net()

    def rounded(x, scale):
        return net.DequantizeLinear(net.QuantizeLinear(x, scale, np.int8(0)), scale, np.int8(0))

    x = rounded(net.input(IMAGE), 0.05)
    weights = net.DequantizeLinear(
        noise(RNG, 8, 8, 1, 1, dtype=np.int8), np.linspace(0.01, 0.02, 8), axis=0
    )
    y = rounded(net.Relu(convolved(net, x, weights, noise(RNG, 8))), 0.3)
    y = rounded(net.Mul(y, rounded(net.Sigmoid(y), 1 / 128)), 0.2)
    y = rounded(net.MaxPool(rounded(net.Add(x, y), 0.3), kernel_shape=[2, 2]), 0.3)
    wanted = {"conv2d": 1, "look_up": 1, "add": 1, "max_pool2d": 1, "transpose": 2}
    assert operators(client, net, y) == wanted | {"quantize_to_even": 1, "dequantize": 1}


def test_ports_keep_their_names_types_and_order(client):
    net = Net()
    half, whole = (
        net.input(np.float16([1, 2]), name="half"),
        net.input(np.uint8([200, 7]), name="whole"),
    )
    model = net.model(net.Add(whole, whole), net.Mul(half, np.float16(1.5)), whole)
    model.graph.output[1].type.tensor_type.elem_type = onnx.TensorProto.FLOAT16
    # Older files list their initializers as inputs too.
    model.graph.input.insert(0, helper.make_tensor_value_info(net.constants[0].name, 10, []))
    with client.load_model(model.SerializeToString()) as loaded:
        assert [port.name for port in loaded.inputs] == ["half", "whole"]
        assert [port.name for port in loaded.outputs] == [port.name for port in model.graph.output]
        outputs = loaded.run(*net.arrays)
    assert [(output.dtype, output.tolist()) for output in outputs] == [
        (np.uint8, [144, 14]),
        (np.float16, [1.5, 3]),
        (np.uint8, [200, 7]),
    ]


def test_nodes_may_come_in_any_order_but_not_in_a_cycle(client):
    net = Net()
    y = net.Neg(net.Relu(net.input(F32([-1, 2]))))
    net.nodes.reverse()
    with client.load_model(net.file(y)) as model:
        assert model.run(*net.arrays)[0].tolist() == [0, -2]
    net.nodes[1].input[0] = y
    assert "depends on itself" in refusal(client, net.file(y), "model")
    net.nodes[1].input[0] = "nowhere"
    assert "'nowhere' is dangling" in refusal(client, net.file(y), "model")


def test_open_sizes_must_be_given(client):
    net = Net()
    a, b = (
        net.input(IMAGE, ["batch", 8, "height", -1], "a"),
        net.input(IMAGE, ["batch", 8, 1, 1], "b"),
    )
    file = net.file(net.Add(a, b))
    assert "input 'a' has open sizes: axis 0 ('batch'), axis 2 ('height'), axis 3" in refusal(
        client, file, "input_shape"
    )
    assert "axis 0" not in refusal(client, file, "input_shape", batch_size=2)
    assert "[?,8,?,?]" in refusal(client, file, "input_shape", input_shapes={"a": (1, 7, 2, 2)})
    info = client.validate(file, input_shapes={"a": (3, 8, 4, 5)})
    assert [(port.shape, port.open_axes) for port in info.inputs] == [
        ((3, 8, 4, 5), (0, 2, 3)),
        ((3, 8, 1, 1), (0,)),
    ]


def test_a_fixed_batch_stays(client):
    net = Net()
    file = net.file(net.Relu(net.input(IMAGE)))
    assert "open batch axis" in refusal(client, file, "param", batch_size=2)
    assert client.validate(file, batch_size=1).inputs[0].shape == IMAGE.shape


def test_every_unsupported_part_is_listed_with_its_node(client):
    net = Net()
    x = net.input(IMAGE)
    body = Net(outer=net)
    inner = body.graph(body.Det(x, name="inside"))
    y = net.Relu(net.Acos(net.Acos(x, name="first"), name="second"), name="later", leak=1)
    others = (
        net.Loop(x, body=inner, name="loop"),
        net.Magic(y, domain="org.example", name="line\nbreak"),
        net.Reshape(x, net.input(np.int64([-1])), name="free"),
        net.MaxPool(x, kernel_shape=[2, 2], outputs=2, name="pool")[1],
    )
    assert refusal(client, net.file(*others), "unsupported").partition(": ")[2].split("; ") == [
        "Acos ('first', 'second')",
        "Relu with the attribute 'leak' ('later')",
        "Loop ('loop')",
        "Det ('inside')",
        "Magic of the domain org.example ('line?break')",
        "Reshape whose 'shape' is not known at load ('free')",
        "MaxPool with its output 1 ('pool')",
    ]


def test_a_later_opset_is_refused(client):
    net = Net(99)
    assert "opset 99" in refusal(client, net.file(net.Relu(net.input(IMAGE))), "unsupported")


def field(number, content):
    length, prefix = len(content), [number << 3 | 2]
    while length > 127:
        prefix.append(length & 127 | 128)
        length >>= 7
    return bytes([*prefix, length]) + content


def test_limits_are_checked_before_unpacking(client):
    graph = b""
    for _ in range(3000):
        graph = field(1, field(5, field(6, graph)))
    assert "nested" in refusal(client, b"\x08\x08" + field(7, graph), "limit")
    attributes = field(7, field(1, field(5, b"") * 500_000))
    assert "too many parts" in refusal(client, b"\x08\x08" + attributes, "limit")
    assert "comes twice" in refusal(client, b"\x08\x08" + field(7, b"") * 2, "model")
    net = Net()
    assert "too many parts" in refusal(client, net.file(net.Range(0, 2**30, 1)), "limit")


def test_a_file_that_is_cut_short_is_refused(client):
    net = Net()
    file = net.file(net.Add(net.input(F32([1])), [2.0]))
    for size in range(3, len(file) - len("com.microsoft") - 6):
        assert refusal(client, file[:size], "model")


@pytest.fixture
def external(tmp_path):
    """external(location) writes model/net.onnx, whose weights are said to lie there."""
    (tmp_path / "model/weights").mkdir(parents=True)
    for path in ("secret", "model/weights/all"):
        (tmp_path / path).write_bytes(b"odd" + F32([2, 3]).tobytes())

    def write(location, offset="3"):
        net = Net()
        y = net.Mul(net.input(F32([1, 10])), [0.0, 0.0])
        weights = net.constants[0]
        weights.ClearField("raw_data")
        weights.data_location = onnx.TensorProto.EXTERNAL
        for key, value in (("location", location), ("offset", offset), ("length", "8")):
            weights.external_data.add(key=key, value=value)
        (tmp_path / "model/net.onnx").write_bytes(net.file(y))
        return tmp_path / "model/net.onnx"

    return write


def test_external_weights_come_from_beside_the_model(client, armclctl, external, tmp_path):
    path = external("weights/all")
    with client.load_model(path) as model:
        assert model.run(F32([1, 10]))[0].tolist() == [2, 30]
    np.save(tmp_path / "input.npy", F32([1, 10]))
    armclctl("infer", path, tmp_path / "input.npy", "--output-dir", tmp_path, check=True)
    assert np.load(tmp_path / "output_0.npy").tolist() == [2, 30]
    assert "did not come with the model" in refusal(client, path.read_bytes(), "model")
    assert "at offset 4" in refusal(client, external("weights/all", "4"), "model")


@pytest.mark.parametrize(
    ("location", "fault"),
    [
        ("../secret", "outside"),
        ("{}/secret", "outside"),
        ("link", "outside"),
        ("pipe", "regular"),
        ("none", "'none'"),
    ],
)
def test_external_weights_come_from_nowhere_else(
    client, armclctl, external, tmp_path, location, fault
):
    (tmp_path / "model/link").symlink_to(tmp_path / "secret")
    os.mkfifo(tmp_path / "model/pipe")
    path = external(location.format(tmp_path))
    assert fault in refusal(client, path, "model")
    done = armclctl("inspect", path)
    assert done.returncode
    assert fault in done.stderr


def test_a_selection_is_one_graph_and_may_be_empty(client):
    net = Net()
    boxes, scores = (
        net.input(F32([[0, 0, 2, 2], [0, 0, 2, 2.1], [5, 5, 6, 6], [8, 8, 9, 9]])),
        net.input(F32([0] * 4)),
    )
    rows = net.Squeeze(net.NonZero(net.Greater(scores, 0.5)), [0])
    boxes, scores = net.Gather(boxes, rows), net.Gather(scores, rows)
    kept = net.NonMaxSuppression(
        net.Unsqueeze(boxes, [0]), net.Unsqueeze(scores, [0, 1]), [END], [0.5]
    )
    best = net.Slice(net.Gather(kept, 2, axis=1), [0], [2])
    with client.load_model(
        net.file(net.Gather(rows, best), net.Transpose(net.Gather(boxes, best)))
    ) as model:
        assert [(port.shape, port.variable_axis) for port in model.outputs] == [
            ((2,), 0),
            ((4, 2), 1),
        ]
        for given, wanted in (([0.8, 0.9, 0.6, 0.7], [1, 3]), ([0] * 4, []), ([0, 0, 1, 0], [2])):
            found, corners = model.run(net.arrays[0], F32(given))
            assert found.tolist() == wanted
            np.testing.assert_array_equal(corners, net.arrays[0][wanted].T)

"""The rules that hold for every graph, whatever its operators."""

import math

import numpy as np
import pytest

import armcld
import harness

Message = harness.message_class("Graph")
VECTOR = {"dtype": "DTYPE_F32", "shape": {"dims": [4]}}


def relu(name, source, result):
    ports = {
        "inputs": [{"role": "input", "tensor": source}],
        "outputs": [{"role": "output", "tensor": result}],
    }
    return {"name": name, "relu": {}, **ports}


def message(*nodes, inputs=(0,), outputs=(1,), first=None):
    tensors = [{"name": name, **VECTOR} for name in "wxyz"]
    tensors[0] |= first or {}
    return Message(tensors=tensors, nodes=nodes, inputs=inputs, outputs=outputs)


def ask(daemon, data):
    with daemon.raw() as raw:
        reply = raw.call(validate={"payload": {"data": data}})
        return reply, raw.code(reply)


ONE = relu("one", 0, 1)
BYTES = {"dtype": "DTYPE_QASYMM8"}


@pytest.mark.parametrize(
    ("graph", "code", "words"),
    [
        (message(relu("one", 2, 1), relu("two", 1, 2)), "graph", ["cycle", "'one'", "'two'"]),
        (message(relu("one", 1, 1)), "graph", ["cycle", "'one'"]),
        (message(relu("one", 3, 1)), "graph", ["dangling", "'one'", "'z'"]),
        (message(ONE, outputs=[2]), "graph", ["dangling", "'y'"]),
        (message(ONE, relu("two", 0, 1)), "graph", ["twice", "'one'", "'two'", "'x'"]),
        (message(relu("one", 0, 0)), "graph", ["twice", "'one'", "'w'"]),
        (message(relu("one", 4, 1)), "graph", ["'one'", "tensor 4"]),
        (message(ONE, inputs=[0, 0]), "graph", ["'w'", "twice"]),
        (message(ONE, inputs=[9]), "graph", ["tensor 9"]),
        (message(ONE, outputs=[]), "graph", ["no outputs"]),
        (message(ONE | {"inputs": []}), "graph", ["'one'", "'input' is missing"]),
        (message(ONE | {"inputs": [{"role": "inptu"}]}), "graph", ["'inptu'", "input"]),
        (message({"name": "one"}), "unsupported", ["'one'", "operator"]),
        (message(ONE, first={"data": bytes(16)}), "graph", ["'w'", "constant"]),
        (message(ONE, inputs=[], first={"data": bytes(15)}), "input_shape", ["'w'", "15", "16"]),
        (message(ONE, first={"shape": {"dims": [-4]}}), "input_shape", ["'w'", "-4"]),
        (message(ONE, first={"shape": {"dims": [1] * 7}}), "rank", ["'w'", "7"]),
        (message(ONE, first={"shape": {"dims": [2**40, 2**40]}}), "limit", ["'w'"]),
        (message(ONE, first={"shape": {"dims": [0, 2**62]}}), "limit", ["'w'"]),
        (message(ONE, first={"shape": {"dims": [5]}}), "output_shape", ["'x'", "[4]", "[5]"]),
        (message(ONE, first=BYTES | {"zero_point": 256}), "quantization", ["'w'", "256"]),
        *(
            (message(ONE, first=BYTES | {"scale": [scale]}), "quantization", ["'w'", "scale"])
            for scale in (0, -1, math.nan, math.inf)
        ),
    ],
)
def test_refusal(daemon, graph, code, words):
    reply, got = ask(daemon, graph.SerializeToString())
    assert got == code, reply
    assert [word for word in words if word not in reply.error.message] == [], reply.error.message


def test_unknown_parameter_is_refused(daemon):
    graph = message(ONE)
    graph.nodes[0].relu.MergeFromString(bytes([15 << 3, 1]))
    reply, code = ask(daemon, graph.SerializeToString())
    assert code == "unsupported"
    assert "field 15" in reply.error.message


def test_lone_operator_may_leave_out_its_outputs(daemon):
    reply, _ = ask(daemon, message(ONE | {"outputs": []}, outputs=[]).SerializeToString())
    assert [(t.name, list(t.shape.dims)) for t in reply.graph.outputs] == [("output", [4])]


def add(graph, a, b):
    total = armcld.Tensor("F32")
    graph.add("add", {"a": a, "b": b}, {"output": total})
    return total


def test_nodes_in_any_order(client):
    x, y, z = armcld.Tensor("F32", (3,)), armcld.Tensor("F32"), armcld.Tensor("F32")
    graph = armcld.Graph([x], [z])
    graph.add("add", {"a": y, "b": x}, {"output": z})
    graph.add("add", {"a": x, "b": x}, {"output": y})
    with client.prepare(graph) as model:
        assert model.run(np.float32([1, 2, 3]))[0].tolist() == [3, 6, 9]


def test_outputs_may_be_inputs_constants_and_repeats(client):
    x, c = armcld.Tensor("F32", (2,)), armcld.Tensor("F32", data=np.float32([5, 7]))
    graph = armcld.Graph([x], [])
    folded = add(graph, c, c)
    total = add(graph, x, folded)
    graph.outputs += [x, c, total, total, add(graph, c, folded)]
    with client.prepare(graph) as model:
        for first in (1, 2):
            got = [output.tolist() for output in model.run(np.float32([first, 0]))]
            assert got == [[first, 0], [5, 7], [10 + first, 14], [10 + first, 14], [15, 21]]


def test_intermediates_share_memory_by_lifetime(client):
    x = last = armcld.Tensor("F32", (1 << 16,))
    graph = armcld.Graph([x], [])
    for _ in range(30):
        last = add(graph, last, x)
    graph.outputs.append(last)
    values = np.arange(1 << 16, dtype=np.float32)
    with client.prepare(graph) as model:
        np.testing.assert_array_equal(model.run(values)[0], 31 * values)
        assert model.info.device_bytes <= 4 * values.nbytes


def test_outputs_left_out_are_sums_without_an_output_stage(client):
    a, b = armcld.Tensor("QASYMM8", (2, 3)), armcld.Tensor("QASYMM8", (3, 4))
    graph = armcld.Graph([a, b], [])
    graph.add("gemm_lowp", {"a": a, "b": b}, {}, output_stage="none")
    assert [(t.dtype, t.shape) for t in client.validate(graph).outputs] == [("S32", (2, 4))]


def test_too_many_nodes(daemon):
    reply, code = ask(daemon, message(*[ONE] * 8193).SerializeToString())
    assert code == "limit"
    assert "graph_nodes" in reply.error.message

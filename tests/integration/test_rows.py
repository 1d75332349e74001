"""Graphs that count their rows themselves."""

import numpy as np
import pytest

import armcld
from armcld import Tensor
from harness.references import usable_variants
from harness.tangles import Tangle


def test_variable_rows_become_a_fixed_shape_and_a_count(client):
    graph, table, wanted = armcld.Graph(), Tensor("F32", (4, 2)), Tensor("S32", ())
    rows, padded, count = Tensor("F32"), Tensor("F32"), Tensor("S32")
    graph.add("first_rows", {"input": table, "count": wanted}, {"output": rows})
    graph.add("all_rows", {"input": rows}, {"output": padded, "count": count})
    graph.inputs += table, wanted
    graph.outputs += padded, count
    data = np.arange(1, 9, dtype=np.float32).reshape(4, 2)
    with client.prepare(graph) as model:
        for asked, given in ((9, 4), (1, 1), (-1, 0)):
            outputs = model.run(data, np.array(asked, np.int32))
            np.testing.assert_array_equal(outputs[0], data * (np.arange(4) < given)[:, None])
            assert outputs[1] == given


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["F32", "QASYMM8"])
def test_a_product_is_right_up_to_its_count(client, dtype):
    rng = np.random.default_rng(0)
    rows, weights = Tensor(dtype, (200, 320)), Tensor(dtype, (16, 320))
    count, output = Tensor("S32", ()), Tensor("F32" if dtype == "F32" else "S32")
    graph = armcld.Graph()
    graph.add(
        "fully_connected", {"input": rows, "weights": weights, "count": count}, {"output": output}
    )
    graph.inputs += rows, weights, count
    graph.outputs.append(output)
    a, b = (rng.integers(0, 9, tensor.shape).astype(tensor.storage) for tensor in (rows, weights))
    for variant in (name for name in usable_variants(client.status()) if name.startswith("gemm.")):
        with client.prepare(graph, variants=[variant]) as model:
            for wanted in (200, 61, 1, 0):
                got = model.run(a, b, np.array(wanted, np.int32))[0]
                np.testing.assert_array_equal(got[:wanted], a[:wanted].astype(int) @ b.T)
                assert not got[wanted + 64 :].any() or "tensor_core" in " ".join(
                    model.info.variants
                )


@pytest.mark.parametrize("dtype", ["QASYMM8", "F32"])
def test_rows_that_layers_skip_show_nothing_of_an_earlier_run(client, dtype):
    tangle = Tangle(0, dtype, batch=9)
    count = armcld.Tensor("S32", ())
    x = tangle.node("first_rows", {"input": tangle.input, "count": count})
    weights = tangle.tensor(None, data=tangle.values(1, 3, 3, 16))
    x = {"input": tangle.residual(x), "weights": weights}
    x = tangle.node("depthwise_conv2d", x, scale=0.2, padding_mode="same")
    every, total = tangle.tensor(16, 0.2), armcld.Tensor("S32")
    tangle.graph.add("all_rows", {"input": x}, {"output": every, "count": total})
    tangle.graph.inputs.append(count)
    tangle.graph.outputs[:] = x, every
    images = tangle.values(*tangle.input.shape)
    with client.prepare(tangle.graph) as model:
        whole = model.run(images, np.int32(9))[0]
        for wanted in (4, 0, 1):
            rows, padded = model.run(images, np.int32(wanted))
            np.testing.assert_array_equal(rows, whole[:wanted])
            np.testing.assert_array_equal(padded[:wanted], rows)
            assert not padded[wanted:].any()

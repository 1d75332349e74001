"""Graphs that count their rows themselves."""

import numpy as np
import pytest

import armcld
from armcld import Tensor
from harness.references import usable_variants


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

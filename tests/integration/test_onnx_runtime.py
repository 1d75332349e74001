"""Seeded ONNX models against ONNX Runtime, with its optimisations off. Integers must be equal."""

import zlib

import numpy as np
import pytest

from harness.onnx_cases import FAMILIES
from harness.references import SEED

pytestmark = [pytest.mark.onnx_peers, pytest.mark.slow]


def reference_outputs(net, file):
    runtime = pytest.importorskip("onnxruntime")
    options = runtime.SessionOptions()
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level, options.intra_op_num_threads = 3, 1
    feeds = {port.name: array for port, array in zip(net.ports, net.arrays, strict=True)}
    return runtime.InferenceSession(file, options).run(None, feeds)


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.__name__)
def test_results_are_onnx_runtimes(client, family):
    for number in range(FAMILIES[family]):
        net, *outputs = family(
            np.random.default_rng([SEED, zlib.crc32(family.__name__.encode()), number])
        )
        file = net.file(*outputs)
        with client.load_model(file) as model:
            results = model.run(*net.arrays)
        for port, (got, wanted) in enumerate(
            zip(results, reference_outputs(net, file), strict=True)
        ):
            about = f"case {number}, output {port}: {[node.op_type for node in net.nodes]}"
            assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape), about
            allowed = 2e-5 * np.abs(wanted).max(initial=1) * (wanted.dtype.kind == "f")
            np.testing.assert_allclose(got, wanted, rtol=0, atol=allowed, err_msg=about)

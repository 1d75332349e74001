"""A float depthwise convolution and the pointwise one after it, as one kernel on x86."""

import numpy as np
import pytest

import armcld
from harness.references import usable_variants


def random_block(rng):
    graph = armcld.Graph([], [])

    def constant(*shape):
        return armcld.Tensor("F32", data=np.float32(rng.normal(0, 0.3, shape)))

    def node(op, inputs, **params):
        graph.outputs[:] = [armcld.Tensor("F32")]
        graph.add(op, inputs, {"output": graph.outputs[0]}, **params)
        return graph.outputs[0]

    size, stride = rng.choice([3, 5]), rng.choice([1, 2])
    channels, columns = rng.choice([3, 8, 16, 21], 2)
    height, width = rng.choice([5, 9, 70], 2)
    x = armcld.Tensor("F32", (rng.choice([1, 3]), height, width, channels))
    graph.inputs.append(x)
    filtering = {"weights": constant(1, size, size, channels), "bias": constant(channels)}
    mode, clamp = rng.choice(["same", "valid"]), rng.choice(["none", "relu6"])
    window = {"stride": (stride, stride), "padding_mode": mode, "activation": clamp}
    filtered = node("depthwise_conv2d", {"input": x, **filtering}, **window)
    adds = stride == 1 and mode == "same"
    columns = channels if adds else columns
    result = node("conv2d", {"input": filtered, "weights": constant(columns, 1, 1, channels)})
    if adds:
        result = node("add", {"a": result, "b": x})
    if rng.integers(2):
        result = node("prelu", {"input": result, "alpha": constant(columns)})
    if rng.integers(2):
        other = node("relu", {"input": result})
        node("concatenation", {"inputs": [other, result]}, axis=3)
    return graph, np.float32(rng.normal(size=x.shape))


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 40))]
)
def test_it_equals_the_layers_apart(client, seed):
    graph, x = random_block(np.random.default_rng(seed))
    with client.prepare(graph) as fused, client.prepare(graph, fuse=False) as apart:
        np.testing.assert_allclose(fused.run(x)[0], apart.run(x)[0], 1e-5, 1e-5)
        has_it = "filtered.x86" in usable_variants(client.status())
        assert ("filtered.x86" in fused.info.variants) == has_it

"""Chains of separable blocks, which are one launch on NVIDIA, equal their layers apart."""

import numpy as np
import pytest

import harness
from harness.blocks import random_blocks
from harness.network import Network
from harness.references import usable_variants

HAS_CHAINS = "separable.tensor_core" in usable_variants(harness.device_status())
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not HAS_CHAINS, reason="the device runs no chains of separable blocks"),
]


@pytest.mark.parametrize(
    ("dtype", "channels", "side", "size", "stride", "stage"),
    [
        ("QASYMM8", 48, 19, 3, 1, "fixed_point"),
        ("QASYMM8", 200, 5, 3, 2, "fixed_point"),
        ("QASYMM8_SIGNED", 24, 61, 5, 1, "fixed_point"),
        ("QASYMM8_SIGNED", 8, 9, 3, 1, "float_half_even"),
    ],
)
def test_separable_blocks(client, dtype, channels, side, size, stride, stage):
    net = Network(dtype, channels, side)
    same = {"op": "depthwise_conv2d", "padding_mode": "same"}
    first = net.convolve(net.convolve(net.input, size, stride=(stride, stride), **same))
    wide = net.convolve(first, output_stage=stage)
    total = net.add(net.convolve(net.convolve(wide, size, dilation=(2, 1), **same)), first)
    last = net.convolve(net.convolve(net.convolve(total), size, **same))
    assert net.saved_dispatches(client, total, last) == 6


@pytest.mark.parametrize(
    ("blocks", "side", "exported", "chains"),
    [(7, 40, None, 1), (7, 3, None, 1), (7, 21, 3, 2), (30, 9, None, 2)],
)
def test_chains_of_blocks(client, blocks, side, exported, chains):
    net = Network(channels=24, side=side)
    same = {"op": "depthwise_conv2d", "padding_mode": "same"}
    narrow = wide = net.input
    outputs, adds = [], 0
    for block in range(blocks):
        stride = 2 if block == 5 and side > 3 else 1
        projected = net.convolve(net.convolve(wide, 3, stride=(stride, stride), **same))
        added = block % 3 != 2
        narrow = net.add(projected, narrow) if added else projected
        wide = net.convolve(narrow)
        adds += added
        outputs += [narrow] * (block == exported)
    saved = net.saved_dispatches(client, wide, *outputs)
    assert saved == adds + 3 * blocks - 2 * chains


def test_overlapping_runs_of_a_chain(client):
    net = Network(channels=24, side=33)
    last = net.input
    for _ in range(8):
        filtered = net.convolve(last, 3, op="depthwise_conv2d", padding_mode="same")
        last = net.add(net.convolve(filtered), last)
    net.graph.outputs.append(last)
    inputs = net.rng.integers(0, 256, (7, *net.input.shape), np.uint8)
    with client.prepare(net.graph) as fused, client.prepare(net.graph, fuse=False) as apart:
        expected = [apart.run(given)[0] for given in inputs]
        for number, outputs in fused.stream((inputs[n % 7] for n in range(500)), window=16):
            np.testing.assert_array_equal(outputs[0], expected[number % 7])


@pytest.mark.parametrize("seed", range(60))
def test_random_blocks(client, seed):
    tangle, precision = random_blocks(seed)
    x = tangle.values(*tangle.input.shape)
    with (
        client.prepare(tangle.graph, precision=precision) as fused,
        client.prepare(tangle.graph, precision=precision, fuse=False) as apart,
    ):
        assert any(name.startswith("separable.") for name in fused.info.variants)
        for got, expected in zip(fused.run(x), apart.run(x), strict=True):
            assert len(np.unique(expected)) > 1
            # Apart, a half is rounded before each add and activation too.
            rounding = 5e-3 * np.abs(expected).max() if precision else 0
            np.testing.assert_allclose(got, expected, 0, rounding)

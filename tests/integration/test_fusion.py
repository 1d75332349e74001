"""Fusion removes dispatches and changes no result."""

import numpy as np
import pytest

import harness
from harness.network import MIDDLE, Network
from harness.references import usable_variants

USABLE = usable_variants(harness.device_status())
VARIANTS = [name for name in USABLE if name.startswith("gemm.") and name != "gemm.floats"]
needs_chains = pytest.mark.skipif(
    "separable.tensor_core" not in USABLE, reason="the device runs no chains of separable blocks"
)


class Net(Network):
    def saved_dispatches(self, client, *outputs, variants=()):
        self.graph.outputs += outputs
        limits = np.iinfo(self.input.storage)
        x = self.rng.integers(limits.min, limits.max + 1, self.input.shape, self.input.storage)
        with (
            client.prepare(self.graph, variants=variants) as fused,
            client.prepare(self.graph, variants=variants, fuse=False) as apart,
        ):
            for got, expected in zip(fused.run(x), apart.run(x), strict=True):
                assert len(np.unique(expected)) > 20
                np.testing.assert_array_equal(got, expected)
            return apart.info.dispatches - fused.info.dispatches


@pytest.mark.parametrize("dtype", MIDDLE)
def test_residual_adds_on_either_side(client, dtype):
    net = Net(dtype)
    first = net.add(net.input, net.convolve(net.input))
    assert net.saved_dispatches(client, net.add(net.convolve(first), first, activation="relu")) == 2


@pytest.mark.slow
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize(("channels", "stage"), [(16, "fixed_point"), (5, "float_half_even")])
def test_residual_add_in_every_variant(client, variant, channels, stage):
    net = Net(channels=channels)
    total = net.add(net.convolve(net.input, output_stage=stage), net.input)
    assert net.saved_dispatches(client, total, variants=[variant]) == 1


@needs_chains
@pytest.mark.slow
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
    net = Net(dtype, channels, side)
    same = {"op": "depthwise_conv2d", "padding_mode": "same"}
    first = net.convolve(net.convolve(net.input, size, stride=(stride, stride), **same))
    wide = net.convolve(first, output_stage=stage)
    total = net.add(net.convolve(net.convolve(wide, size, dilation=(2, 1), **same)), first)
    last = net.convolve(net.convolve(net.convolve(total), size, **same))
    assert net.saved_dispatches(client, total, last) == 6


@needs_chains
@pytest.mark.slow
@pytest.mark.parametrize(
    ("blocks", "side", "exported", "chains"),
    [(7, 40, None, 1), (7, 3, None, 1), (7, 21, 3, 2), (30, 9, None, 2)],
)
def test_chains_of_blocks(client, blocks, side, exported, chains):
    net = Net(channels=24, side=side)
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


@needs_chains
@pytest.mark.slow
def test_overlapping_runs_of_a_chain(client):
    net = Net(channels=24, side=33)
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


def test_add_of_two_convolutions_takes_one(client):
    net = Net()
    total = net.add(net.convolve(net.input), net.convolve(net.input))
    assert net.saved_dispatches(client, net.add(total, net.input)) == 1


def test_a_tensor_that_others_need_is_kept(client):
    net = Net()
    exported, doubled = net.convolve(net.input), net.convolve(net.input)
    totals = net.add(exported, net.input), net.add(doubled, doubled)
    assert net.saved_dispatches(client, exported, *totals) == 0


@pytest.mark.parametrize(
    ("op", "batch_padding", "params", "saved"),
    [
        ("conv2d", 0, {"padding_mode": "valid"}, 1),
        ("depthwise_conv2d", 0, {"padding": (1, 0, 2, 1)}, 1),
        ("conv2d", 0, {"padding_mode": "same"}, 0),
        ("conv2d", 1, {}, 0),
    ],
)
def test_padding(client, op, batch_padding, params, saved):
    net = Net()
    padded = net.node("pad", {"input": net.input}, padding=(0, batch_padding, 0, 1, 2, 1, 0, 0))
    assert net.saved_dispatches(client, net.convolve(padded, 3, op, **params)) == saved


@pytest.mark.parametrize(("scale", "offset", "saved"), [(0.02, 0, 1), (0.02, 1, 0), (0.03, 0, 0)])
def test_change_of_signedness(client, scale, offset, saved):
    net = Net()
    net.dtype = "QASYMM8_SIGNED"
    signed = net.node("quantize", {"input": net.input}, scale, offset)
    assert net.saved_dispatches(client, net.convolve(signed, 3, padding_mode="same")) == saved

"""The load option precision=f16."""

import numpy as np
import pytest

import armcld
from harness.daemon import wait_for_device
from harness.layer import layer
from harness.samples import copying_model
from harness.tangles import Tangle


def errors_in_half(client, tangle, *outputs):
    """The largest of each output, as a share of its largest value, and the variants used."""
    tangle.graph.outputs[:] = outputs
    x = tangle.values(*tangle.input.shape)
    with (
        client.prepare(tangle.graph) as whole,
        client.prepare(tangle.graph, precision="f16", share_memory=False) as half,
    ):
        assert repr(half.outputs) == repr(whole.outputs)
        pairs = zip(half.run(x), whole.run(x), strict=True)
        return [np.abs(a - b).max() / np.abs(b).max() for a, b in pairs], half.info.variants


def check_random_graph(client, seed):
    tangle = Tangle(seed, "F32", batch=1 + seed % 2)
    ends = [tangle.convolve(end, 8) for end in tangle.grow(10)]
    errors, variants = errors_in_half(client, tangle, *ends)
    assert 1e-5 < min(errors) <= max(errors) < 1e-2
    return variants


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 12))]
)
def test_random_graphs_stay_close(client, seed):
    check_random_graph(client, seed)


@pytest.mark.portable
@pytest.mark.parametrize("name", ["Mali-G610 r0p0", "FD740"])
def test_a_phone_multiplies_in_half(start_daemon, name):
    env = layer(name=name, extensions="cl_khr_fp16", gpu=1, compute_units=2, guards=1)
    with start_daemon(env=env).connect() as client:
        wait_for_device(client)
        for seed in range(2):
            assert "gemm.halves" in check_random_graph(client, seed)
        tangle = Tangle(0, "F32", channels=512)
        (error,), variants = errors_in_half(client, tangle, tangle.convolve(tangle.input, 8, 3))
        assert "gemm.halves" in variants
        assert error < 4e-3


def test_pooling_and_resizing_between_products_need_no_cast(client):
    tangle = Tangle(1, "F32", channels=12)
    x = tangle.pool(tangle.convolve(tangle.input, 12))
    x = tangle.node("resize_bilinear", {"input": x}, output_size=(9, 7))
    (error,), _ = errors_in_half(client, tangle, tangle.convolve(tangle.bend(x), 12))
    assert error < 2e-3
    with client.prepare(tangle.graph, precision="f16") as model:
        assert model.info.dispatches == 5 + 2


def test_what_follows_the_last_product_may_pass_the_range_of_half(client):
    tangle = Tangle(2, "F32")
    large = armcld.Tensor("F32", data=np.float32(1e9))
    scaled = tangle.node("mul", {"a": tangle.convolve(tangle.input), "b": large})
    assert errors_in_half(client, tangle, scaled)[0][0] < 2e-3


def test_integers_do_not_change(client):
    tangle = Tangle(3, "QASYMM8")
    assert tangle.saved_dispatches(client, *tangle.grow(8), precision="f16") > 0


def test_armclctl_asks_for_it(armclctl, tmp_path):
    x = np.float32([[0.1, 0.2, 0.3, 0.7]])
    files = tmp_path / "model.tflite", tmp_path / "x.npy"
    files[0].write_bytes(copying_model())
    np.save(files[1], x)
    armclctl("infer", *files, "--precision", "F16", "--output-dir", tmp_path, check=True)
    np.testing.assert_array_equal(np.load(tmp_path / "output_0.npy"), np.float16(x))


def test_a_wrong_precision_is_named(client):
    with pytest.raises(armcld.InvalidError, match=r"precision.*'f8'.*f32, f16"):
        client.prepare(Tangle(0, "F32").graph, precision="f8")

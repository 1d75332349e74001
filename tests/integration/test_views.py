"""Slices are read in place and concatenations written in place, with no change to any result."""

import pytest

import harness
from harness.references import usable_variants
from harness.tangles import DTYPES, Tangle, check_tangle

PRODUCTS = [name for name in usable_variants(harness.device_status()) if name.startswith("gemm.")]


def split_block(tangle, half, size=3):
    """As in YOLOv8: every convolution but the first and last reads and writes one tensor."""
    both = tangle.convolve(tangle.input, 2 * half)
    left, right = tangle.part(both, 0, half), tangle.part(both, half, 2 * half)
    deeper = tangle.residual(right, size)
    return tangle.convolve(tangle.join(left, right, deeper, tangle.residual(deeper, size)))


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_block_that_splits_and_joins_has_only_its_convolutions(client, dtype):
    tangle = Tangle(0, dtype, batch=2)
    assert tangle.saved_dispatches(client, split_block(tangle, 16)) == 5


@pytest.mark.slow
@pytest.mark.parametrize("variant", PRODUCTS)
@pytest.mark.parametrize(("half", "size"), [(16, 3), (3, 3), (8, 1)])
def test_views_in_every_product(client, variant, half, size):
    tangle = Tangle(1, "F32" if "floats" in variant else "QASYMM8_SIGNED")
    assert tangle.saved_dispatches(client, split_block(tangle, half, size), variants=[variant]) == 5


def test_pooling_resizing_and_tables_work_in_place(client):
    tangle = Tangle(2, "QASYMM8")
    x = tangle.convolve(tangle.input)
    pooled = tangle.pool(x)
    parts = x, pooled, tangle.pool(pooled), tangle.zoom(x), tangle.bend(pooled), tangle.shift(x)
    assert tangle.saved_dispatches(client, tangle.join(*parts)) == 1


@pytest.mark.parametrize("kind", ["exported", "input", "twice", "unaligned"])
def test_a_part_that_cannot_lie_in_place_is_copied(client, kind):
    tangle = Tangle(3, "QASYMM8")
    first, second = (
        tangle.convolve(tangle.input, n) for n in (4 if kind == "unaligned" else 16, 16)
    )
    other = {"input": tangle.input, "twice": first}.get(kind, second)
    also = [second] * (kind == "exported")
    assert tangle.saved_dispatches(client, tangle.join(first, other), *also) == 0


def test_more_parts_than_one_dispatch_copies(client):
    tangle = Tangle(4, "QASYMM8")
    parts = [part for _ in range(9) for part in (tangle.input, tangle.convolve(tangle.input))]
    assert tangle.saved_dispatches(client, tangle.join(*parts)) == 1


@pytest.mark.parametrize("dtype", DTYPES)
def test_element_wise_nodes_read_every_other_channel_in_place(client, dtype):
    tangle = Tangle(9, dtype)
    even, odd = (tangle.part(tangle.input, first, 16, 2) for first in (0, 1))
    assert tangle.saved_dispatches(client, tangle.node("sub", {"a": even, "b": odd})) == 2


def test_slices_and_transposes_of_each_other_are_one_copy(client):
    tangle = Tangle(5, "F32", batch=2)
    result = tangle.part(tangle.flip(tangle.part(tangle.input, 2, 15, 2)), 1, 6)
    assert tangle.saved_dispatches(client, result) == 2


@pytest.mark.parametrize(
    "seed", [*range(6), *(pytest.param(n, marks=pytest.mark.slow) for n in range(6, 60))]
)
def test_random_graphs(client, seed):
    assert check_tangle(client, seed) > 0

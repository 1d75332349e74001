"""Fusion removes dispatches and changes no result."""

import numpy as np
import pytest

import armcld
import harness
from harness.network import MIDDLE, Network
from harness.references import usable_variants
from harness.tangles import DTYPES, Tangle

USABLE = usable_variants(harness.device_status())
VARIANTS = [name for name in USABLE if name.startswith("gemm.") and "floats" not in name]


@pytest.mark.parametrize("dtype", MIDDLE)
def test_residual_adds_on_either_side(client, dtype):
    net = Network(dtype)
    first = net.add(net.input, net.convolve(net.input))
    assert net.saved_dispatches(client, net.add(net.convolve(first), first, activation="relu")) == 2


@pytest.mark.slow
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize(("channels", "stage"), [(16, "fixed_point"), (5, "float_half_even")])
def test_residual_add_in_every_variant(client, variant, channels, stage):
    net = Network(channels=channels)
    total = net.add(net.convolve(net.input, output_stage=stage), net.input)
    assert net.saved_dispatches(client, total, variants=[variant]) == 1


@pytest.mark.parametrize("dtype", MIDDLE)
@pytest.mark.parametrize("scale", [0.034, 0.0213])
def test_residual_adds_with_ties_to_even(client, dtype, scale):
    """The first scale is twice the convolution's, and so makes ties."""
    net, even = Network(dtype, channels=21, side=19), {"ties_to_even": True}
    source = net.convolve(net.input, output_stage="float_half_even")
    for side in "ab", "ba":
        result = net.convolve(source, output_stage="float_half_even")
        source = net.node("add", {side[0]: result, side[1]: source}, scale, 3, **even)
    has_fma = {"gemm.x86_avx2", "gemm.dot_dp4a", "gemm.neon"} & {*USABLE}
    assert net.saved_dispatches(client, source) == (2 if has_fma else 0)


@pytest.mark.parametrize(
    "variant", [None, *(pytest.param(name, marks=pytest.mark.slow) for name in VARIANTS)]
)
@pytest.mark.parametrize(
    ("dtype", "channels", "missing"), [(DTYPES[0], 40, 16), (DTYPES[1], 37, 19)]
)
def test_an_add_with_padded_channels_and_a_table_after_it(
    client, variant, dtype, channels, missing
):
    tangle = Tangle(8, dtype, channels - missing, batch=2)
    padded = tangle.node("pad", {"input": tangle.input}, channels, padding=(0,) * 7 + (missing,))
    total = tangle.node(
        "add", {"a": padded, "b": tangle.convolve(tangle.input, channels)}, scale=0.03
    )
    assert (
        tangle.saved_dispatches(client, tangle.bend(total), variants=[variant] if variant else [])
        == 3
    )


def test_add_of_two_convolutions_takes_one(client):
    net = Network()
    total = net.add(net.convolve(net.input), net.convolve(net.input))
    assert net.saved_dispatches(client, net.add(total, net.input)) == 1


def test_a_tensor_that_others_need_is_kept(client):
    net = Network()
    exported, doubled = net.convolve(net.input), net.convolve(net.input)
    totals = net.add(exported, net.input), net.add(doubled, doubled)
    # The doubling is a table, not a residual.
    assert net.saved_dispatches(client, exported, *totals) == 1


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
    net = Network()
    padded = net.node("pad", {"input": net.input}, padding=(0, batch_padding, 0, 1, 2, 1, 0, 0))
    assert net.saved_dispatches(client, net.convolve(padded, 3, op, **params)) == saved


@pytest.mark.parametrize("exports", [False, True])
@pytest.mark.parametrize(
    ("axis", "spans", "saved"),
    [
        (3, [(0, 6), (6, 16)], 2),
        (-3, [(0, 1), (1, 3), (3, 99)], 3),
        (3, [(6, 16), (0, 6)], 2),
        (3, [(0, 6), (6, 15)], 2),
        (3, [(0, 6), (5, 15)], 2),
        (3, [(0, 16, 2), (8, 16)], 1),
        (3, [(0, 4), (0, 8), (8, 16), (8, 16)], 4),
    ],
)
def test_slices_that_are_joined_again(client, axis, spans, saved, exports):
    net = Network()

    def part(first, last, step=1):
        begin, end, strides = [0] * 4, list(net.input.shape), [1] * 4
        begin[axis], end[axis], strides[axis] = first, last, step
        sliced = {"input": net.input}
        return net.node("strided_slice", sliced, begin=begin, end=end, strides=strides)

    parts = [net.convolve(net.input), *(part(*span) for span in spans)]
    joined = net.node("concatenation", {"inputs": parts}, 0.03, 2, axis=axis)
    # A slice that something else reads is still made.
    also = [parts[2]] * exports
    assert net.saved_dispatches(client, joined, *also) == max(saved - exports, 0)


@pytest.mark.parametrize(("scale", "offset", "saved"), [(0.02, 0, 1), (0.02, 1, 0), (0.03, 0, 0)])
def test_change_of_signedness(client, scale, offset, saved):
    net = Network()
    net.dtype = "QASYMM8_SIGNED"
    signed = net.node("quantize", {"input": net.input}, scale, offset)
    assert net.saved_dispatches(client, net.convolve(signed, 3, padding_mode="same")) == saved


def swish(net, x):
    gate = net.node("logistic", {"input": x}, 1 / 256, np.iinfo(x.storage).min - MIDDLE[net.dtype])
    return net.node("mul", {"a": x, "b": gate}, 0.011, -90)


@pytest.mark.parametrize("dtype", MIDDLE)
@pytest.mark.parametrize("op", ["conv2d", "depthwise_conv2d"])
def test_a_chain_after_a_convolution_is_its_table(client, dtype, op):
    net = Network(dtype)
    result = swish(net, net.convolve(net.input, 3, op, padding_mode="same"))
    assert net.saved_dispatches(client, result) == 2


@pytest.mark.parametrize(("before", "after"), [tuple(MIDDLE), tuple(MIDDLE)[::-1]])
def test_a_table_of_other_signedness_then_an_add(client, before, after):
    net = Network(before)
    convolved = net.convolve(net.input)
    net.dtype = after
    own, other = (net.node("quantize", {"input": x}, 0.03) for x in (convolved, net.input))
    assert net.saved_dispatches(client, net.add(swish(net, own), other)) == 4


@pytest.mark.slow
@pytest.mark.parametrize(
    "variant", [*VARIANTS, *(name for name in USABLE if name.startswith("depthwise."))]
)
@pytest.mark.parametrize(("channels", "stage"), [(16, "fixed_point"), (21, "float_half_even")])
def test_a_table_in_every_variant(client, variant, channels, stage):
    net = Network("QASYMM8_SIGNED", channels)
    op = "conv2d" if variant in VARIANTS else "depthwise_conv2d"
    result = swish(net, net.convolve(net.input, 3, op, output_stage=stage))
    assert net.saved_dispatches(client, result, variants=[variant]) == 2


def test_a_chain_may_pass_through_floats_and_constants(client):
    net = Network()
    real, scaled, bent = (armcld.Tensor("F32") for _ in range(3))
    factor = armcld.Tensor("F32", data=np.full((1, 1, 1, 1), 0.7, np.float32))
    net.graph.add("dequantize", {"input": net.input}, {"output": real})
    net.graph.add("mul", {"a": factor, "b": real}, {"output": scaled})
    net.graph.add("tanh", {"input": scaled}, {"output": bent})
    assert net.saved_dispatches(client, net.node("quantize", {"input": bent}, 0.01)) == 3


def test_a_chain_ends_where_another_reader_needs_a_value(client):
    net = Network()
    convolved = net.convolve(net.input)
    middle = swish(net, convolved)
    assert net.saved_dispatches(client, convolved, middle, swish(net, middle)) == 2


def test_a_chain_longer_than_one_table(client):
    net = Network()
    x = net.input
    for step in range(20):
        x = net.node("neg", {"input": x}, 0.02 + step / 1000)
    # Its two tables then make one formula.
    assert net.saved_dispatches(client, x) == 19


@pytest.mark.parametrize("seed", range(6))
def test_random_element_wise_graphs(client, seed):
    net, rng = Network(list(MIDDLE)[seed % 2]), np.random.default_rng(seed)
    tensors = [net.input]
    for _ in range(14):
        op = rng.choice(["conv2d", "depthwise_conv2d", "add", "add", "leaky_relu", "abs"])
        a, b = tensors[-1], tensors[max(-len(tensors), -rng.integers(2, 4))]
        if "conv" in op:
            tensors.append(net.convolve(a, 3, op, padding_mode="same"))
        else:
            inputs = {"a": a, "b": b} if op == "add" else {"input": a}
            tensors.append(net.node(op, inputs, rng.uniform(0.015, 0.025), int(rng.integers(9))))
    assert net.saved_dispatches(client, tensors[-1]) > 0


@pytest.mark.parametrize(("channels", "shorter"), [(16, 0), (16, 8), (24, 5), (13, 0), (42, 6)])
@pytest.mark.parametrize("size", [1, 3])
def test_float_epilogues(client, channels, shorter, size):
    rng = np.random.default_rng(3)
    x = armcld.Tensor("F32", (2, 5, 7, channels - shorter))
    graph = armcld.Graph([x], [])

    def constant(*shape):
        return armcld.Tensor("F32", data=rng.normal(0, 0.3, shape).astype(np.float32))

    def node(op, inputs, **params):
        graph.add(op, inputs, {"output": (output := armcld.Tensor("F32"))}, **params)
        return output

    def convolve(source, depth):
        weights = constant(channels, size, size, depth)
        inputs = {"input": source, "weights": weights, "bias": constant(channels)}
        return node("conv2d", inputs, padding_mode="same")

    padded = node("pad", {"input": x}, padding=(0,) * 7 + (shorter,))
    first = node("relu", {"input": node("add", {"a": padded, "b": convolve(x, x.shape[3])})})
    total = node("add", {"a": node("relu6", {"input": convolve(first, channels)}), "b": first})
    second = node("prelu", {"input": total, "alpha": constant(1, 1, channels)})
    third = node("prelu", {"input": convolve(second, channels), "alpha": constant(channels)})
    graph.outputs += [first, third]
    data = rng.normal(size=x.shape).astype(np.float32)
    data[0, 0, 0, 0] = np.nan
    with client.prepare(graph) as fused, client.prepare(graph, fuse=False) as apart:
        assert fused.info.dispatches == 3
        for got, expected in zip(fused.run(data), apart.run(data), strict=True):
            np.testing.assert_array_equal(got, expected)


@pytest.mark.parametrize("dtype", DTYPES)
def test_element_wise_nodes_on_several_tensors_are_one_formula(client, dtype):
    tangle = Tangle(0, dtype, channels=13)
    assert tangle.saved_dispatches(client, tangle.mix(tangle.input)) == 4


def test_a_formula_ends_where_it_runs_out_of_operands_or_registers(client):
    tangle = Tangle(1, "F32")
    x = tangle.input
    for _ in range(7):
        x = tangle.shift(x)
    assert tangle.saved_dispatches(client, x) == 5

    tangle = Tangle(1, "F32")
    values = [tangle.bend(tangle.input) for _ in range(4)]
    x = values[0]
    for value in values[1:] + values:
        x = tangle.node("add", {"a": x, "b": value})
    assert 0 < tangle.saved_dispatches(client, x) < 10


@pytest.mark.parametrize(
    ("axes", "squares", "saved"),
    [
        ((3,), "square", 6),
        ((1, 2), "mul", 6),
        ((1, 2, 3), "squared_difference", 6),
        ((1, 3), "square", 3),
    ],
)
def test_a_normalisation_is_two_dispatches(client, axes, squares, saved):
    tangle = Tangle(2, "F32", batch=2)
    assert tangle.saved_dispatches(client, tangle.normalize(tangle.input, axes, squares)) == saved


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    ("reduce", "channels", "batch"), [("mean", 77, 2), ("average_pool2d", 16, 1), ("mean", 3, 4)]
)
def test_a_squeeze_and_excite_block_is_two_dispatches(client, dtype, reduce, channels, batch):
    tangle = Tangle(3, dtype, channels, batch)
    assert tangle.saved_dispatches(client, tangle.excite(tangle.input, reduce)) > 0
    with client.prepare(tangle.graph) as model:
        assert model.info.dispatches == 2


@pytest.mark.parametrize("channels", [24, 13])
def test_a_gate_in_half(client, channels):
    tangle = Tangle(3, "F32", channels)
    tangle.graph.outputs.append(tangle.excite(tangle.convolve(tangle.input, channels)))
    x = tangle.values(*tangle.input.shape)
    with (
        client.prepare(tangle.graph, precision="f16") as half,
        client.prepare(tangle.graph) as full,
    ):
        assert "pooled.floats" in half.info.variants
        np.testing.assert_allclose(half.run(x)[0], full.run(x)[0], 5e-3, 5e-3)


@pytest.mark.parametrize("dtype", MIDDLE)
@pytest.mark.parametrize("quantize", ["quantize", "quantize_to_even"])
@pytest.mark.parametrize("scale", [0.04, 0.003])
def test_floats_between_integers_are_one_dispatch(client, dtype, quantize, scale):
    """The first scale makes ties, and the second saturates."""
    tangle = Tangle(3, dtype, channels=11)
    sums = armcld.Tensor("S32", (1, 5, 1, 11), scale=0.02)
    tangle.graph.inputs.append(sums)

    def step(op, output=None, **inputs):
        output = output or armcld.Tensor("F32")
        tangle.graph.add(op, inputs, {"output": output})
        return output

    total = step("add", a=step("dequantize", input=tangle.input), b=step("dequantize", input=sums))
    rounded = step("dequantize", input=step(quantize, tangle.tensor(11, scale), input=total))
    both = step("add", a=rounded, b=total)
    tangle.graph.outputs.append(step(quantize, tangle.tensor(11, scale, 5), input=both))
    arrays = tangle.values(1, 5, 5, 11), tangle.rng.integers(-99, 99, sums.shape, np.int32)
    with client.prepare(tangle.graph) as fused, client.prepare(tangle.graph, fuse=False) as apart:
        assert (fused.info.dispatches, apart.info.dispatches) == (1, 7)
        np.testing.assert_array_equal(fused.run(*arrays)[0], apart.run(*arrays)[0])


def test_the_end_of_a_classifier_is_two_dispatches(client):
    tangle = Tangle(4, "QASYMM8_SIGNED", 40, batch=2)
    means = tangle.node("mean", {"input": tangle.input}, scale=0.004, axes=(1, 2), keep_dims=True)
    weights = armcld.Tensor("QASYMM8_SIGNED", data=tangle.values(301, 40), scale=0.02, zero_point=3)
    bias = armcld.Tensor("S32", data=tangle.rng.integers(-9999, 9999, 301, np.int32))
    row = tangle.node("reshape", {"input": means}, scale=0.004, shape=(2, 40))
    logits = tangle.node("fully_connected", {"input": row, "weights": weights, "bias": bias})
    shares = tangle.node("softmax", {"input": logits}, scale=1 / 256, zero=-120, beta=3)
    unsigned = armcld.Tensor("QASYMM8", scale=1 / 256, zero_point=0)
    tangle.graph.add("quantize", {"input": shares}, {"output": unsigned})
    assert tangle.saved_dispatches(client, unsigned) == 2
    assert tangle.saved_dispatches(client, logits, unsigned) == 2


def test_a_table_moves_up_to_the_convolutions_of_a_concatenation(client):
    tangle = Tangle(5, "QASYMM8")
    assert tangle.saved_dispatches(client, tangle.stack_and_cut(tangle.input)) == 2


def test_a_constant_that_a_table_needs_is_not_fused_away(client):
    tangle = Tangle(6, "QASYMM8")
    number = tangle.bend(tangle.tensor(1, data=np.uint8([33])))
    first = tangle.node("add", {"a": tangle.bend(tangle.input), "b": number})
    second = tangle.node("sub", {"a": tangle.input, "b": tangle.bend(number)})
    assert tangle.saved_dispatches(client, first, second) == 1


@pytest.mark.parametrize(
    ("function", "layout"),
    [
        ("swish", "NHWC"),
        *(
            pytest.param(name, "NHWC", marks=pytest.mark.slow)
            for name in ("logistic", "hard_swish")
        ),
        pytest.param("leaky_relu", "NCHW", marks=pytest.mark.slow),
    ],
)
def test_float_activations(client, function, layout):
    tangle = Tangle(7, "F32", channels=5)

    def activate(x):
        if function == "swish":
            return tangle.node("mul", {"a": tangle.node("logistic", {"input": x}), "b": x})
        return tangle.node(function, {"input": x}, **({"alpha": 0.1} if "relu" in function else {}))

    filters = {
        "input": tangle.input,
        "weights": tangle.tensor(None, data=tangle.values(1, 3, 3, 5)),
    }
    x = activate(tangle.node("depthwise_conv2d", filters, padding_mode="same", layout=layout))
    total = tangle.node("add", {"a": activate(tangle.convolve(x, 5, layout=layout)), "b": x})
    saved = 2 * (1 + (function == "swish")) + (layout == "NHWC")
    assert tangle.saved_dispatches(client, total) == saved


@pytest.mark.parametrize("dtype", DTYPES[:2])
@pytest.mark.parametrize(("channels", "side"), [(1, 8), (2, 6), (4, 9), (8, 9), (8, 10), (7, 8)])
def test_rows_shorter_than_a_vector(client, dtype, channels, side):
    tangle = Tangle(channels, dtype, channels, side=side)
    first = tangle.bend(tangle.convolve(tangle.input, channels))
    second = tangle.bend(tangle.convolve(first, channels))
    assert tangle.saved_dispatches(
        client, tangle.node("add", {"a": first, "b": second}, scale=0.03)
    )

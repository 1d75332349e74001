"""Convolutions and products: worked examples, limits and refusals."""

import numpy as np
import pytest

import armcld
import harness
from harness.references import cases_of, check_cases
from reference.linear import PER_CHANNEL, S8, U8
from reference.tensor_math import storage


def tensor(dtype, data, **quantization):
    data = np.array(data, storage(dtype))
    return {"dtype": dtype, "shape": list(data.shape), "data": data, **quantization}


def case_of(op, inputs, output, constant=(), **params):
    return {
        "op": op,
        "inputs": inputs,
        "outputs": {"output": output},
        "params": params,
        "constant": constant,
    }


def result(client, *args, **kwargs):
    return harness.run_case(client, case_of(*args, **kwargs))["output"].ravel().tolist()


@pytest.mark.parametrize("op", ["depthwise_conv2d", "conv2d", "gemm_lowp"])
def test_first_random_cases(client, op):
    assert check_cases(client, cases_of(op)[:2]) == 2


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({"multiplier": [2**30], "shift": [1]}, [-2, -1, -1, 0, 1, 2, 2]),
        (
            {"multiplier": [2**30], "shift": [-1], "result_offset": 9, "min": 4, "max": 14},
            [4, 4, 6, 8, 10, 14, 14],
        ),
        ({"output_stage": "float_half_even"}, [-2, -1, -1, 0, 0, 1, 2]),
        (
            {"output_stage": "integer_scale", "multiplier": [1], "shift": [2]},
            [-2, -1, -1, 0, 0, 1, 2],
        ),
        (
            {"output_stage": "integer_scale", "multiplier": [1], "shift": [2], "rounding": "floor"},
            [-2, -2, -1, -1, 0, 1, 1],
        ),
    ],
)
def test_each_stage_rounds_its_own_way(client, params, expected):
    inputs = {"input": tensor("S32", [-6, -5, -3, -1, 1, 5, 6], scale=0.25)}
    assert result(client, "quantize_down", inputs, {"dtype": S8, "scale": 1}, **params) == expected


def deep_product(depth, weight):
    return {"a": tensor(U8, np.full((1, depth), 255)), "b": tensor(U8, np.full((depth, 1), weight))}


def test_deepest_product_that_always_fits(client):
    assert result(client, "gemm_lowp", deep_product(33025, 255), {"dtype": "S32"}) == [
        33025 * 255**2
    ]


def test_constant_weights_are_judged_by_their_values(client):
    got = result(client, "gemm_lowp", deep_product(70000, 100), {"dtype": "S32"}, constant=["b"])
    assert got == [70000 * 255 * 100]


def test_bias_does_not_wrap(client):
    inputs = deep_product(33025, 255) | {"bias": tensor("S32", [2**31 - 1])}
    params = {"output_stage": "integer_scale", "multiplier": [1], "shift": [25]}
    assert result(client, "gemm_lowp", inputs, {"dtype": U8}, **params) == [128]


IMAGE = {
    "input": tensor(U8, np.zeros((1, 4, 4, 6)), scale=1),
    "weights": tensor(U8, np.zeros((2, 3, 3, 6)), scale=1),
}
SCALED = {"dtype": U8, "scale": 1}


def conv(weights=None, output=SCALED, **params):
    return case_of("conv2d", IMAGE | {"weights": weights or IMAGE["weights"]}, output, **params)


@pytest.mark.parametrize(
    ("case", "code", "words"),
    [
        (case_of("gemm_lowp", deep_product(33026, 1), {"dtype": "S32"}), "overflow", "33026"),
        (
            case_of("gemm_lowp", deep_product(33026, 255), {"dtype": "S32"}, ["b"]),
            "overflow",
            "33026",
        ),
        (case_of("gemm_lowp", deep_product(0, 1), {"dtype": "S32"}), "input_shape", "[0,1]"),
        (conv(tensor(U8, np.zeros((2, 3, 3, 4)), scale=1)), "channels", "[2,3,3,4]"),
        (conv(tensor(U8, np.zeros((2, 0, 3, 6)), scale=1)), "input_shape", "height is 0"),
        (conv(tensor(U8, np.zeros((2, 3, 3, 6)))), "quantization", "no scale"),
        (
            conv(tensor(PER_CHANNEL, np.zeros((2, 3, 3, 6)), scale=[1] * 6, axis=3)),
            "quantization",
            "axis 3",
        ),
        (
            conv(tensor(PER_CHANNEL, np.zeros((2, 3, 3, 6)), scale=[1] * 3, axis=0)),
            "quantization",
            "3 scales",
        ),
        (conv(output={"dtype": U8, "scale": 1e-44}), "quantization", "multiplier"),
        (conv(output={"dtype": U8}, multiplier=[1], activation="relu6"), "quantization", "[0, 6]"),
        (conv(output_stage="none"), "dtype", "S32"),
        (conv(stride=[1, 0]), "param", "stride[1] is 0"),
        (conv(padding=[1, 1]), "param", "padding has 2"),
        (conv(padding=[1, 1, 1, 1], padding_mode="same"), "param", "padding"),
        (conv(padding=[2**31 - 1] * 4), "limit", "height"),
        (conv(dilation=[2, 1]), "kernel_extent", "height is 5"),
        (conv(clamp=[2, 1]), "param", "[2, 1]"),
        (conv(min=2, max=1), "param", "min is 2"),
        (conv(multiplier=[1, 2, 3]), "param", "3 entries"),
        (conv(multiplier=[1], shift=[32]), "param", "shift[0] is 32"),
        (conv(shift=[3]), "param", "multiplier"),
        (conv(rounding="floor"), "param", "integer_scale"),
        (conv(depth_multiplier=2), "param", "depth_multiplier"),
    ],
)
def test_refusal(client, case, code, words):
    with pytest.raises(armcld.Error) as refusal:
        client.validate(harness.case_graph(case)[0])
    assert refusal.value.code == code
    assert words in refusal.value.message


@pytest.mark.slow
@pytest.mark.parametrize("variants", [(), ("gemm.dot_plain",)])
def test_more_work_groups_than_a_grid_has_rows(client, variants):
    """NVIDIA's grids end at 65,535 groups in their second and third dimensions."""
    a = np.random.default_rng(0).integers(0, 256, (2_200_000, 1))
    case = case_of("gemm_lowp", {"a": tensor(U8, a), "b": tensor(U8, [[3]])}, {"dtype": "S32"})
    np.testing.assert_array_equal(harness.run_case(client, case, variants)["output"], 3 * a)


def test_batch_of_many_small_images(client):
    x = np.random.default_rng(0).uniform(-1, 1, (70_000, 1, 1, 1)).astype(np.float32)
    inputs = {"input": tensor("F32", x), "weights": tensor("F32", [[[[2]]]])}
    assert result(client, "depthwise_conv2d", inputs, {"dtype": "F32"}) == (2 * x).ravel().tolist()

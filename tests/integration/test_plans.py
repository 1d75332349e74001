"""armcld --print-plan, and through it the passes and the planner, for devices that are not here.

After a change that is meant to alter plans, ARMCLD_WRITE_PLANS=1 rewrites the expected ones.
"""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import armcld
import harness
from harness.blocks import random_blocks
from harness.network import Network
from harness.samples import relu_model

DEVICES = ("mali-g610", "adreno-740", "cortex-a76", "h100", "x86-avx2")
DEPTHWISE = {"op": "depthwise_conv2d", "padding_mode": "same"}


@pytest.fixture
def print_plan(tmp_path):
    def run(data, *arguments):
        (tmp_path / "model").write_bytes(data)
        command = [harness.BUILD / "daemon/armcld", "--print-plan", tmp_path / "model", *arguments]
        no_driver = harness.environment({"OCL_ICD_VENDORS": tmp_path, "OCL_ICD_FILENAMES": None})
        done = subprocess.run(command, env=no_driver, capture_output=True, text=True, check=False)
        harness.check_sanitizers(done.stderr)
        return done

    return run


@pytest.fixture
def kernels(print_plan):
    def plan(net, *outputs, device="h100"):
        net.graph.outputs[:] = outputs
        done = print_plan(net.graph.serialize(), "--as", device)
        assert done.returncode == 0, done.stderr
        return [line.split("\t")[1] for line in done.stdout.splitlines()]

    return plan


def tour():
    """A network that meets every pass, and every family that has a choice."""
    net = Network(channels=24, side=18)
    net.dtype = "QASYMM8_SIGNED"
    signed = net.node("quantize", {"input": net.input})
    x = net.convolve(net.node("pad", {"input": signed}, padding=(0, 0, 1, 1, 1, 1, 0, 0)), 3)
    for _ in range(2):
        x = net.add(net.convolve(net.convolve(net.convolve(x), 3, **DEPTHWISE)), x)
    planes = net.convolve(net.convolve(x, 5, **DEPTHWISE), 3, padding_mode="same")
    same = {"scale": planes.scale, "offset": 5}
    planes = net.node("transpose", {"input": planes}, **same, permutation=(0, 3, 1, 2))
    planes = net.convolve(planes, 3, layout="NCHW", **DEPTHWISE)
    pooled = net.node("mean", {"input": planes}, axes=(2, 3))

    net.dtype = "QASYMM8"
    large = net.node("resize_bilinear", {"input": net.input}, output_size=(36, 36))
    mask, real, logits, shares = (armcld.Tensor(dtype) for dtype in ("S32", "F32", "F32", "F32"))
    net.graph.add("arg_max", {"input": large}, {"output": mask}, axis=3)
    net.graph.add("dequantize", {"input": pooled}, {"output": real})
    weights = armcld.Tensor("F32", data=np.ones((10, 24), np.float32))
    net.graph.add("fully_connected", {"input": real, "weights": weights}, {"output": logits})
    net.graph.add("softmax", {"input": logits}, {"output": shares}, beta=1)

    shapes = {"scores": (1, 38, 50, 9), "deltas": (1, 38, 50, 36), "anchors": (9, 4)}
    maps = {role: armcld.Tensor("F32", shape) for role, shape in shapes.items()}
    maps["image_info"] = armcld.Tensor("F32", (1, 2))
    found = {
        "scores": armcld.Tensor("F32"),
        "boxes": armcld.Tensor("F32"),
        "batch_index": armcld.Tensor("S32"),
    }
    limits = {"pre_nms_top_n": 2000, "post_nms_top_n": 100, "iou_threshold": 0.7}
    net.graph.add("generate_proposals", maps, found, stride=(16, 16), **limits)
    net.graph.inputs += maps.values()
    net.graph.outputs += [mask, shares, found["boxes"]]
    return net.graph.serialize()


@pytest.mark.parametrize("device", DEVICES)
def test_the_expected_plan(print_plan, device):
    expected = Path(__file__).with_name("plans") / f"{device}.txt"
    done = print_plan(tour(), "--as", device)
    assert (done.returncode, done.stderr) == (0, "")
    if os.environ.get("ARMCLD_WRITE_PLANS"):
        expected.write_text(done.stdout)
    assert done.stdout.splitlines() == expected.read_text().splitlines()


def test_a_model_file(print_plan):
    (line,) = print_plan(relu_model([64]), "--as", "Mali-G610").stdout.splitlines()
    assert line.split("\t") == [
        "RELU_0",
        "unary_floats",
        "unary.floats",
        "8x1x1",
        "8x1x1",
        "",
        "tensor/unary.cl",
    ]


def test_a_name_stays_on_its_line(print_plan):
    net = Network()
    net.graph.outputs.append(net.node("relu", {"input": net.input}, name="a\tb\nc"))
    assert print_plan(net.graph.serialize(), "--as", "h100").stdout.startswith("a?b?c\tlook_up\t")


@pytest.mark.parametrize(
    ("data", "arguments", "status", "message"),
    [
        (
            relu_model([4]),
            ["--as", "abacus"],
            1,
            "'abacus'; it must be one of mali-g610, mali-g57, ",
        ),
        (relu_model([4]), [], 2, "go together"),
        (relu_model([4])[:40], ["--as", "h100"], 1, "damaged"),
        (b"\x08\x07\x12\x07pytorch", ["--as", "h100"], 1, "ONNX"),
        (Network().graph.serialize(), ["--as", "h100"], 1, "no outputs"),
    ],
    ids=["device", "no device", "damage", "format", "graph"],
)
def test_mistakes(print_plan, data, arguments, status, message):
    done = print_plan(data, *arguments)
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr


# Each pass is shown beside the same graph with one more output, which keeps it from applying.


def test_absorb_pad(kernels):
    net = Network()
    padded = net.node("pad", {"input": net.input}, padding=(0, 0, 1, 1, 1, 1, 0, 0))
    result = net.convolve(padded, 3)
    assert kernels(net, result, padded) == ["gather", "gemm_mma"]
    assert kernels(net, result) == ["gemm_mma"]


def test_absorb_signedness(kernels):
    net = Network()
    net.dtype = "QASYMM8_SIGNED"
    signed = net.node("quantize", {"input": net.input})
    result = net.convolve(signed)
    assert kernels(net, result, signed) == ["look_up", "gemm_mma"]
    assert kernels(net, result) == ["gemm_mma"]


def test_absorb_add(kernels):
    net = Network()
    product = net.convolve(net.input)
    total = net.add(net.input, product)
    assert kernels(net, total, product) == ["gemm_mma", "binary_bytes"]
    assert kernels(net, total) == ["gemm_mma"]


def test_pair_separable(kernels):
    net = Network()
    filtered = net.convolve(net.input, 3, **DEPTHWISE)
    result = net.convolve(filtered)
    assert kernels(net, result, filtered) == ["depthwise_tiled", "gemm_mma"]
    assert kernels(net, result) == ["separable"]
    assert kernels(net, result, device="mali-g610") == ["depthwise_column", "gemm_dot"]


@pytest.mark.parametrize(("size", "expected"), [(3, ["separable", "gemm_mma"]), (1, ["separable"])])
def test_extend_separable(kernels, size, expected):
    net = Network()
    first = net.convolve(net.convolve(net.input, 3, **DEPTHWISE))
    assert kernels(net, first, net.convolve(first, size)) == expected


@pytest.mark.parametrize("is_read_between", [False, True])
def test_a_second_layer_waits_for_weights_that_a_node_makes(kernels, is_read_between):
    net = Network()
    first = net.convolve(net.convolve(net.input, 3, **DEPTHWISE))
    others = [net.convolve(first, 3)] if is_read_between else []
    stored = armcld.Tensor(
        "QASYMM8", data=np.ones((16, 16, 1, 1), np.uint8), scale=0.02, zero_point=120
    )
    weights = net.node("transpose", {"input": stored}, permutation=(1, 2, 3, 0))
    second = net.node("conv2d", {"input": first, "weights": weights})
    assert kernels(net, second, *others) == ["separable"] + ["gemm_mma"] * 2 * is_read_between


@pytest.mark.parametrize("seed", range(12))
def test_random_blocks_make_chains(print_plan, seed):
    blocks, precision = random_blocks(seed)
    done = print_plan(blocks.graph.serialize(), "--as", "h100", *["--in-half"] * bool(precision))
    kernels = {line.split("\t")[1] for line in done.stdout.splitlines()}
    assert "separable" in kernels
    assert not [name for name in kernels if name.startswith(("depthwise", "binary", "look_up"))]


def test_chain_separable(kernels):
    net = Network()
    results = [net.input]
    for _ in range(26):
        results.append(net.convolve(net.convolve(results[-1], 3, **DEPTHWISE)))
    chain = ["separable_reset", "separable"]
    assert kernels(net, *results[1:]) == ["separable"] * 26
    assert kernels(net, results[-1]) == chain + chain
    assert kernels(net, results[1], results[-1]) == ["separable", *chain, "separable"]

"""The dot products of Mali and Adreno, as far as they can be tested without one."""

import shutil
import subprocess

import pytest

import harness
from harness.daemon import wait_for_device
from harness.layer import DOT_EXTENSIONS, layer
from harness.references import cases_of, check_cases
from harness.settings import ROOT

pytestmark = pytest.mark.portable

# The option, the macro under which Clang's header declares the built-in, and its mangled name.
BUILT_INS = [
    ("DOT_KHR", "__opencl_c_integer_dot_product_input_4x8bit", "_Z3dotDv4_cS_"),
    ("DOT_ARM", "cl_arm_integer_dot_product_int8", "_Z7arm_dotDv4_cS_"),
    ("DOT_ARM_ACCUMULATE", "cl_arm_integer_dot_product_accumulate_int8", "_Z11arm_dot_accDv4_cS_i"),
]
KERNELS = {
    "gemm_dot.cl": "GATHER GRANULE=16 ROWS=4 QUADS SPLIT ROW_SUMS",
    "depthwise_tiled.cl": "USE_DOT SIZE=3 STRIDE COLUMNS=2 WEIGHT_ZERO_POINT",
    "depthwise_planar.cl": "USE_DOT SIZE=3 STRIDE COLUMNS WEIGHT_ZERO_POINT",
}


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("option", "feature", "symbol"), BUILT_INS)
def test_compiles_against_the_real_declarations(kernel, option, feature, symbol):
    clang = harness.require(shutil.which("clang"), "clang")
    macros = f"{option} {feature} LANES=4 NARROW LARGE_MULTIPLIERS ALIGNED {KERNELS[kernel]}"
    command = [
        clang,
        "-xcl",
        "-cl-std=CL1.2",
        "--target=spir64",
        "-cl-no-stdinc",
        "-include",
        "opencl-c.h",
    ]
    command += ["-Werror", "-Wno-ignored-pragmas", "-O0", "-S", "-emit-llvm", "-o-", f"-I{ROOT}"]
    command += [f"-D{macro}" for macro in macros.split()]
    assert f"@{symbol}(" in subprocess.check_output(
        [*command, ROOT / "kernels/linear" / kernel], text=True
    )


@pytest.fixture(scope="module")
def phone():
    """A GPU with all three extensions, emulated, and kernels that take 64 work-items at most."""
    env = layer(extensions=DOT_EXTENSIONS, gpu=1, kernel_group_limit=64, guards=1)
    with harness.Daemon(env=env) as daemon, daemon.connect() as client:
        wait_for_device(client)
        yield client


@pytest.mark.parametrize(
    ("op", "variant", "stride"),
    [
        ("gemm_lowp", "gemm.dot_khr", 3),
        ("gemm_lowp", "gemm.dot_arm", 3),
        ("gemm_lowp", "gemm.dot_arm_accumulate", 3),
        ("conv2d", "gemm.dot_arm_accumulate", 4),
        ("fully_connected", "gemm.vector", 1),
        ("depthwise_conv2d", "depthwise.tiled_dot", 4),
        ("depthwise_conv2d", "depthwise.planar", 3),
        ("depthwise_conv2d", "depthwise.planar_staged", 3),
    ],
)
def test_emulated_built_ins_give_the_same_integers(phone, op, variant, stride):
    assert check_cases(phone, cases_of(op)[::stride], variant, False, share_memory=False)


def test_a_gpus_transposes_give_the_same_results(phone):
    cases = [case for case in cases_of("conv2d") if case["params"]["layout"] == "NCHW"]
    assert check_cases(phone, cases[-3:], "layout.tiles", False, share_memory=False) == 3

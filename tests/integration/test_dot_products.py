"""The dot products of Mali and Adreno, as far as they can be tested without one."""

import contextlib
import functools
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
    ("DOT_KHR_MIXED", "__opencl_c_integer_dot_product_input_4x8bit", "_Z3dotDv4_hDv4_c"),
    ("DOT_KHR BOTH_UNSIGNED", "__opencl_c_integer_dot_product_input_4x8bit", "_Z3dotDv4_hS_"),
    (
        "DOT_ARM_ACCUMULATE BOTH_UNSIGNED",
        "cl_arm_integer_dot_product_accumulate_int8",
        "_Z11arm_dot_accDv4_hS_j",
    ),
    ("DOT_ARM", "cl_arm_integer_dot_product_int8", "_Z7arm_dotDv4_cS_"),
    ("DOT_ARM_ACCUMULATE", "cl_arm_integer_dot_product_accumulate_int8", "_Z11arm_dot_accDv4_cS_i"),
]
KERNELS = {
    "gemm_dot.cl": "MOBILE GATHER STEP=4 ROWS=4 PANELS SPLIT=8 ROW_SUMS FLIP",
    "depthwise_column.cl": "MOBILE STRIDE FLIP WEIGHT_ZERO_POINT",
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


PHONES = {
    "mali": {"name": "Mali-G610 r0p0", "extensions": DOT_EXTENSIONS},
    "adreno": {"name": "FD740", "extensions": "cl_khr_integer_dot_product"},
    "qualcomm": {"name": "QUALCOMM Adreno(TM) 660", "extensions": "cl_qcom_dot_product8"},
}


@pytest.fixture(scope="module")
def phones():
    """GPUs whose extensions are emulated, and whose kernels take 64 work-items at most."""
    with contextlib.ExitStack() as stack:

        @functools.cache
        def connect(name):
            env = layer(**PHONES[name], gpu=1, compute_units=2, kernel_group_limit=64, guards=1)
            client = stack.enter_context(stack.enter_context(harness.Daemon(env=env)).connect())
            wait_for_device(client)
            return client

        yield connect


@pytest.mark.parametrize(
    ("phone", "op", "variant", "stride"),
    [
        ("mali", "gemm_lowp", "gemm.dot_khr", 3),
        ("mali", "gemm_lowp", "gemm.dot_arm", 3),
        ("mali", "gemm_lowp", "gemm.dot_arm_accumulate", 3),
        ("mali", "conv2d", None, 1),
        ("mali", "fully_connected", None, 1),
        ("mali", "depthwise_conv2d", None, 2),
        ("mali", "depthwise_conv2d", "depthwise.tiled_dot", 4),
        ("mali", "depthwise_conv2d", "depthwise.planar_staged", 3),
        ("adreno", "conv2d", None, 2),
        ("adreno", "transpose_conv2d", None, 2),
        ("adreno", "depthwise_conv2d", None, 3),
        ("qualcomm", "gemm_lowp", "gemm.dot_qcom", 3),
    ],
)
def test_emulated_built_ins_give_the_same_integers(phones, phone, op, variant, stride):
    assert check_cases(phones(phone), cases_of(op)[::stride], variant, False, share_memory=False)
    assert not [one for one in phones(phone).status()["variants"] if one["disabled"]]


def test_a_gpus_transposes_give_the_same_results(phones):
    cases = [case for case in cases_of("conv2d") if case["params"]["layout"] == "NCHW"]
    assert check_cases(phones("mali"), cases[-3:], "layout.tiles", False, share_memory=False) == 3

"""The kernels' NVIDIA branches pass Clang's checks, which needs no such GPU."""

import ast
import shutil
import subprocess

import pytest

import harness
from harness.settings import ROOT

pytestmark = pytest.mark.portable

STAGE = "PTX NARROW LARGE_MULTIPLIERS=0 RESIDUAL"
MMA = f"{STAGE} LANES=8 TENSOR_CORES STEP=64 TILES=2 PANELS ROW_SUMS"
DEPTHWISE = f"{STAGE} LANES=4 DOT_DP4A USE_DOT SIZE=3 STRIDE WEIGHT_ZERO_POINT"
CHAIN = "COLUMNS GROUP_SIZE=512 LOCAL_BYTES=32768 MAX_BLOCKS=24 TENSOR_CORES STEP=64 TILES PANELS"
KERNELS = {
    "nvidia/gemm_mma.cl": f"{MMA} GRANULE SPLIT",
    "nvidia/gemm_mma_shallow.cl": f"{MMA} GRANULE=8 GATHER",
    "nvidia/gemm_mma_rows.cl": f"{MMA} GRANULE",
    "nvidia/gemm_mma_staged.cl": MMA,
    "nvidia/gemm_mma.cl halves": f"{MMA} GRANULE=4 SPLIT REAL HALF",
    "nvidia/gemm_mma_staged.cl halves": f"{MMA} REAL HALF",
    "linear/gemm_dot.cl": f"{STAGE} LANES=4 DOT_DP4A STEP=4 ROWS=4 PANELS=2 SPLIT=0 ROW_SUMS FLIP",
    "linear/depthwise_tiled.cl": f"{DEPTHWISE} COLUMNS=2",
    "linear/depthwise_planar.cl": f"{DEPTHWISE} COLUMNS",
    "linear/depthwise_planar.cl staged": f"{DEPTHWISE} COLUMNS STAGED_BYTES=4096 GROUP_SIZE=64",
    "nvidia/separable.cl": f"{DEPTHWISE} {CHAIN} GRANULE=8 ROW_SUMS",
    "nvidia/separable.cl narrow": f"{DEPTHWISE} {CHAIN} GRANULE=4 ROW_SUMS MULTIPLIES EVEN_ADD",
    "nvidia/separable.cl halves": f"PTX LANES=4 SIZE=5 STRIDE {CHAIN} GRANULE=4 ROW_SUMS=0"
    " REAL HALF ACTIVATION=SWISH",
    "detection/proposals.cl": "__NV_CL_C_VERSION GROUP=1024 SORT_TILE=1024 MERGE_ENTRIES=32"
    " MERGE_GROUP=256 BATCH=128 MAX_WINDOW=8192 MATRIX",
}


def embedded(source):
    """As a driver gets it, with each header expanded once whatever #if it is under."""
    command = ["awk", "-v", f"root={ROOT}", "-f", ROOT / "kernels/embed.awk", f"kernels/{source}"]
    lines = subprocess.check_output(command, text=True).splitlines()
    return "".join(
        ast.literal_eval(line.replace("\\?", "?").strip())
        for line in lines
        if line.startswith('     "')
    )


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("form", ["ALIGNED=0", "ALIGNED SATURATE_S8 RECTIFIED"])
def test_passes_the_front_end(kernel, form):
    clang = harness.require(shutil.which("clang"), "clang")
    # NVIDIA's compiler makes plain pointers generic, as 2.0 does, but leaves arrays private.
    command = [clang, "-xcl", "-cl-std=CL2.0", "--target=nvptx64-nvidia-nvcl", "-fsyntax-only"]
    command += ["-cl-no-stdinc", "-include", "opencl-c.h"]
    command += [f"-D{macro}" for macro in f"{KERNELS[kernel]} {form}".split()]
    subprocess.run([*command, "-"], input=embedded(kernel.split()[0]), text=True, check=True)

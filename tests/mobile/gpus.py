"""Compiles the programs of the speed set for Mali and Adreno, and counts their instructions.

docs/boards.md says how. tests/mobile/run sets up what this needs, and starts it.
"""

import argparse
import collections
import os
import re
import subprocess
import sys
from pathlib import Path

import mesa
from mesa import Program

BUILD = Path(os.environ.get("ARMCLD_BUILD", mesa.ROOT / "build"))
SHARED = Path(os.environ.get("ARMCLD_SHARED", mesa.ROOT.parent / "shared"))
SPEED_SET = (
    "mobilenet_v2_1.0_224_int8", "ssd_mobilenet_v1_300_uint8", "deeplabv3_mnv2_0.5_513_uint8",
    "mobilenet_edgetpu_0.75_224_int8", "mobilenet_v3_small_224_uint8", "arm_ssd_mnv3_int8",
    "bisenetv2_int8", "yolo_fastest_int8", "yolov5n_int8", "openmv_yolov8n_192",
    "blazeface_128_float16", "mp_palm_lite", "mp_face_landmark",
)  # fmt: skip
JUDGED = ("mali-g610", "adreno-740")
SPILLS = "Programs of these that spill or use private memory"
# The most that the judged GPUs may need.
ROWS = {
    "Integer product, per multiply-add": (0.5, 0.6),
    "The same where the depth is no multiple of 16": None,
    "3\N{MULTIPLICATION SIGN}3 convolution, per multiply-add": (0.7, 0.8),
    "3-channel first convolution, per multiply-add": (2, 2),
    "Depthwise 3\N{MULTIPLICATION SIGN}3, per output, requantized": (40, 55),
    "The same at stride 2": None,
    "First convolution with a table after it": None,
    "Depthwise at stride 1 with a table after it": None,
    "Requantizing, per output": (18, 24),
    "Float product, per multiply-add": (1.6, 1.6),
    "The same for patches, or a ragged depth": None,
    # An Adreno has no instruction for two of them, so it cannot be below 1.
    "Half-precision product, per multiply-add": (1, None),
    "The same for patches, or a depth that is no multiple of 8": None,
    SPILLS: (0, 0),
}
PRODUCT, RAGGED, WINDOW, FIRST, DEPTHWISE, STRIDED, *WITH_TABLE, STAGE = list(ROWS)[:9]
FLOATS, OTHER_FLOATS, HALVES, OTHER_HALVES = list(ROWS)[9:13]
WINDOW_CHANNELS = 32


def planned(gpu):
    """Yields each dispatch's program."""
    for name in SPEED_SET:
        folders = (SHARED / "models" / name, SHARED / "zoo/tflite" / name)
        model = (folders[0] if folders[0].exists() else folders[1]) / "model.tflite"
        command = [BUILD / "daemon/armcld", "--print-plan", model, "--as", gpu, "--with-setup"]
        for flags in ([], ["--in-half"]):
            for line in subprocess.check_output(command + flags, text=True).splitlines():
                _, kernel, _, _, _, options, source = line.split("\t")
                yield Program(f"kernels/{source}", options, kernel)


def figures(program, code):
    """Yields rows and their values. A program of one row is bound by memory, and has none."""
    value = collections.defaultdict(int, re.findall(r"-D(\w+)=(\d+)", program.options))
    value = collections.defaultdict(int, {name: int(text) for name, text in value.items()})
    # These two loops hold the output stage, and with it the work of another operator.
    first, depthwise = WITH_TABLE if "-DMAPPED" in program.options else (FIRST, DEPTHWISE)
    if program.kernel == "gemm_dot" and value["ROWS"] > 1:
        products = 16 * value["STEP"] * value["ROWS"] * value["PANELS"]
        inner, *outer = code.loops_with(products // 4)
        if not value["GATHER"]:
            yield (PRODUCT if value["STEP"] == 4 else RAGGED), inner / products
        elif value["STEP"] == (2 if "-DMALI" in program.options else 4):
            tap = outer[0] - inner
            yield WINDOW, (inner + tap * 4 * value["STEP"] / WINDOW_CHANNELS) / products
    elif program.kernel == "gemm_patch" and value["CHANNELS"] == 3:
        depth = 3 * value["KERNEL_HEIGHT"] * value["KERNEL_WIDTH"]
        yield first, code.loops_with(depth)[0] / (4 * depth)
    elif program.kernel.startswith("depthwise") and value["SIZE"] == 3 and value["USE_DOT"]:
        outputs = 4 * value["COLUMNS"]
        yield (
            (depthwise if value["STRIDE"] == 1 else STRIDED),
            code.loops_with(3 * outputs)[0] / outputs,
        )
    elif "-DHALF_MATH" in program.options and program.kernel == "gemm_float" and value["ROWS"] > 1:
        products = 4 * value["STEP"] * value["ROWS"]
        row = HALVES if value["STEP"] == 8 and not value["GATHER"] else OTHER_HALVES
        yield row, code.loops_with(products // 4)[0] / products
    elif program.kernel == "gemm_float" and value["ROWS"] > 1 and not value["HALF"]:
        products = 4 * value["STEP"] * value["ROWS"]
        whole_step = 2 if value["SPLIT"] and "-DMALI" in program.options else 4
        is_plain = value["STEP"] == whole_step and not value["GATHER"]
        yield (FLOATS if is_plain else OTHER_FLOATS), code.loops_with(products)[0] / products


def stage_cost(gpu):
    options = "-DLANES=4 -DMOBILE -DNARROW -DLARGE_MULTIPLIERS=0 -DALIGNED -DWITH_STAGE="
    options = "-DMALI " * gpu.startswith("mali") + options
    pair = [Program("tests/mobile/requantize.cl", options + digit) for digit in "10"]
    staged, bare = (
        mesa.code_of(gpu, text).loops_with(0)[0] for text in mesa.build(gpu, pair).values()
    )
    return (staged - bare) / 4 + 1  # the bare loop's one instruction


def column(gpu, only_hot, verbose):
    """The worst value of each row. None if a program does not build."""
    programs = sorted(set(planned(gpu)))
    hot = [one for one in programs if one.kernel.startswith(("gemm", "depthwise"))]
    hot_builds = {(one.source, one.options) for one in hot}
    builds = {(one.source, one.options) for one in programs} - hot_builds
    outputs = mesa.build(gpu, hot + [Program(*build) for build in sorted(builds) if not only_hot])
    failed = [one for one, output in outputs.items() if "@@built" not in output]
    for program in failed:
        print(f"{gpu}: {program} does not build:\n{outputs[program][-2000:]}")
    print(f"{gpu}: {len(outputs) - len(failed)} of {len(outputs)} programs build", flush=True)
    if failed:
        return None
    if gpu in ("mali-g52", "adreno-630"):  # Mesa has no dot product for them
        return {}
    worst = {STAGE: stage_cost(gpu), SPILLS: 0}
    for program in hot:
        code = mesa.code_of(gpu, outputs[program])
        spills = bool(code.spills or mesa.private_bytes(outputs[program]))
        worst[SPILLS] += spills
        found = dict(figures(program, code))
        worst |= {row: max(value, worst.get(row, 0)) for row, value in found.items()}
        if verbose:
            values = " ".join(f"{value:.2f}" for value in found.values())
            state = "spills" if spills else f"{code.registers} regs"
            print(f"  {values:10} {state:8} {program.kernel} {program.options}")
    return worst


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("gpus", nargs="*", metavar="GPU", help=", ".join(mesa.GPU_IDS))
    parser.add_argument("--hot", action="store_true", help="only products and depthwise kernels")
    parser.add_argument("--verbose", action="store_true", help="a line for each of those")
    options = parser.parse_args()
    columns = {
        gpu: column(gpu, options.hot, options.verbose) for gpu in options.gpus or mesa.GPU_IDS
    }
    faults = [f"{gpu}: not every program builds" for gpu, rows in columns.items() if rows is None]
    columns = {gpu: rows for gpu, rows in columns.items() if rows}
    print(f"\n{'instructions':52}", *(f"{gpu:>11}" for gpu in columns), " at most")
    for row, limits in ROWS.items():
        print(
            f"{row:52}",
            *(f"{rows[row]:11.3g}" for rows in columns.values()),
            " {} / {}".format(*(limit if limit is not None else "-" for limit in limits))
            if limits
            else "",
        )
        faults += [
            f"{gpu}: {row} is {columns[gpu][row]:.3g}; it must be at most {limit}"
            for gpu, limit in zip(JUDGED, limits or (), strict=False)
            if gpu in columns and limit is not None and columns[gpu][row] > limit
        ]
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()

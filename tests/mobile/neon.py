"""How many multiply-adds a cycle the NEON product's loop does on a Neoverse N1, by llvm-mca."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LLVM = 19  # the first of Debian 12's that has a model of this core
TARGET = ["-mtriple=aarch64", "-mcpu=neoverse-n1"]
LOOP_PRODUCTS = 4 * 16 * 16
AT_LEAST = {"with sdot": 24, "without": 5}
TYPES = {"int8": "FLIP=0 ROW_SUMS=0", "uint8": "FLIP=0x80808080 ROW_SUMS"}


def longest_plain_loop(macros):
    """Of those without a branch inside. It is disassembled, since sdot is given as a number."""
    with tempfile.NamedTemporaryFile() as built:
        command = ["clang", "-xcl", "-cl-std=CL1.2", "--target=aarch64-linux-gnu", "-O2", "-c"]
        # Clang cannot emit a kernel for this target without PoCL's passes, but a plain function.
        command += [
            "-D__kernel=",
            f"-I{ROOT}",
            *(f"-D{macro}" for macro in macros.split()),
            "-o",
            built.name,
        ]
        subprocess.run([*command, ROOT / "kernels/neon/gemm.cl"], check=True)
        command = [
            f"llvm-objdump-{LLVM}",
            "--disassemble-symbols=multiply_tile",
            "--no-show-raw-insn",
        ]
        text = subprocess.check_output([*command, "--mattr=+dotprod", built.name], text=True)
    code = {int(at, 16): line for at, line in re.findall(r"(?m)^ +(\w+):\s+(.*)", text)}
    jumps = {at: re.search(r"0x(\w+) <", line) for at, line in code.items()}
    jumps = {at: int(target[1], 16) for at, target in jumps.items() if target}
    loops = [range(start, end, 4) for end, start in jumps.items() if start < end]
    loop = max((loop for loop in loops if not any(at in jumps for at in loop)), key=len)
    return "\n".join([*(code[at] for at in loop), "b.ne 0"])


def products_per_cycle(macros):
    loop = longest_plain_loop(f"NEON LANES=4 NARROW LARGE_MULTIPLIERS=0 GATHER {macros}")
    products = 16 * loop.count("sdot") + 8 * loop.count("smull")
    assert products >= LOOP_PRODUCTS, f"this is not the product's loop:\n{loop}"
    report = subprocess.check_output(
        [f"llvm-mca-{LLVM}", *TARGET, "-iterations=100"], input=loop, text=True
    )
    return 100 * LOOP_PRODUCTS / int(re.search(r"Total Cycles: +(\d+)", report)[1])


def main():
    misses = []
    for way, least in AT_LEAST.items():
        for name, macros in TYPES.items():
            rate = products_per_cycle(f"{macros} SDOT={int(way != 'without')}")
            print(f"NEON, {name:5} {way:9} {rate:5.1f} multiply-adds a cycle, at least {least}")
            misses += [f"{name} {way} must reach {least}"] * (rate < least)
    sys.exit("\n".join(misses) or None)


if __name__ == "__main__":
    main()

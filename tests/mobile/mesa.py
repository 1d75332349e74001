"""Builds programs with Mesa's compilers, in the roots that tests/mobile/run sets up."""

import dataclasses
import hashlib
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import listing

ROOT = Path(__file__).resolve().parents[2]
WORK = Path(os.environ.get("ARMCLD_MOBILE_DIR", "/var/tmp/armcld-mobile"))
GPU_IDS = {
    "mali-g610": "a867",
    "mali-g57": "9093",
    "mali-g52": "7212",
    **{f"adreno-{number}": str(number) for number in (630, 660, 740, 750)},
}


@dataclasses.dataclass(frozen=True, order=True)
class Program:
    source: str  # a path in the repository
    options: str
    kernel: str = ""  # if given, the others are left out, since a listing has no names

    def text(self):
        text = expanded(self.source, set())
        others = rf"\b(?:__)?kernel(?= void (?!{self.kernel}\())"
        return re.sub(others, "static", text) if self.kernel else text


def expanded(path, seen):
    if path in seen:
        return ""
    seen.add(path)
    text = (ROOT / path).read_text().replace("#pragma once", "")
    return re.sub(r'(?m)^#include "(.*)"', lambda match: expanded(match[1], seen), text)


def compiler_command(gpu, root):
    variables = ["OCL_ICD_VENDORS=libRusticlOpenCL.so.1", "MESA_SHADER_CACHE_DISABLE=true"]
    if gpu.startswith("mali"):
        variables += ["RUSTICL_ENABLE=panfrost", f"PAN_GPU_ID={GPU_IDS[gpu]}"]
        variables += ["BIFROST_MESA_DEBUG=shaderdb,shaders"]
        shim = "LD_PRELOAD=libpanfrost_noop_drm_shim.so"
        start = ["qemu-aarch64-static", "-cpu", "cortex-a76", "-L", root, "-E", shim]
        return ["env", *variables, *start, root / "compile"]
    variables += ["RUSTICL_ENABLE=freedreno", f"FD_GPU_ID={GPU_IDS[gpu]}", "IR3_SHADER_DEBUG=cs"]
    variables += ["LD_PRELOAD=libfreedreno_noop_drm_shim.so"]
    script = 'mount -t proc proc "$0/proc" && exec env "$@"'
    return ["unshare", "--mount", "sh", "-c", script, root, *variables, "chroot", root, "/compile"]


def build(gpu, programs):
    """The compiler's output for each. It is kept, so only what has changed is built again."""
    root = WORK / gpu.split("-")[0]
    paths = {}
    for program in programs:
        text = program.text()
        name = hashlib.sha256(f"{gpu} {program.options} {text}".encode()).hexdigest()[:24]
        paths[program] = root / f"tmp/{name}.txt"
        paths[program].with_suffix(".cl").write_text(text)

    def build_some(some):
        while some:
            pairs = [(f"/tmp/{paths[one].stem}.cl", one.options) for one in some]
            command = [*compiler_command(gpu, root), *(word for pair in pairs for word in pair)]
            done = subprocess.run(
                command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False
            )
            first, *outputs = done.stdout.decode(errors="replace").split("@@program ")
            assert outputs, f"the compiler for {gpu} did not start:\n{first}"
            for program, output in zip(some, outputs, strict=False):
                paths[program].write_text(output)
            some = some[len(outputs) :]  # those after a crash

    wanted = [program for program, path in paths.items() if not path.exists()]
    cores = len(os.sched_getaffinity(0))
    with ThreadPoolExecutor(cores) as pool:
        list(pool.map(build_some, (wanted[first::cores] for first in range(cores))))
    return {program: path.read_text() for program, path in paths.items()}


def private_bytes(output):
    return max(map(int, re.findall(r"@@kernel \w+ (\d+)", output)))


def code_of(gpu, output):
    """Of the last shader, which rusticl uses for a dispatch without an offset."""
    return (listing.valhall if gpu.startswith("mali") else listing.ir3)(output)

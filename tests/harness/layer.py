"""The OpenCL layer in tests/layer: Daemon(env=layer(guards=1)).

guards              bytes after each buffer, checked after each slice, and poison that is never
                    cleared; prepare with share_memory=False so that each tensor has its own
poison              new buffers hold 0xCD
serial              one thread at a time is let into the driver
extensions          to advertise; dot products, vectors of half and dma-buf imports are emulated
wrong_dot           the emulation is wrong for -128
driver              the version to report; set it with wrong_dot, to keep the cache clean
gpu, compute_units  what the device claims to be
name                and to be called
memory_mib          how much memory it claims to have
device_group_limit  the largest work-group, as the device and each kernel report and enforce
kernel_group_limit  the same, though the device claims more
limited_kernel      only kernels whose name holds this text have that limit
no_profiling        no queue has timers
broken_timers       they give an error
refuse_source       programs whose source holds this text do not build
fragile_compiler    each build lingers for 500 ms, and two at once abort the process
false_clock         every launch is timed as 1 µs, or as 100 if its name holds `slow_kernel`
                    or its work-groups have `slow_group` items
skip_kernel         kernels whose name holds this text do nothing
spoil_kernel        the kernel of exactly this name loses half of what it writes
abort_kernel        such kernels abort the process
folder              where the layer keeps "objects", an int64, and looks for these files:
    abort, fail, hang   the next launch does so, and removes the file
    refuse              likewise; it fails, but the device is not lost
    fail_later          likewise; only its own event tells
    calls               each launch, flush, transfer, map, unmap and null buffer adds a word,
                        and so do an import, an acquire, a release and a held build
    hold                launches wait for as long as it is there
    skip_none           so long, skip_kernel is off
    no_memory           so long, no buffer can be made
    hold_builds         so long, builds wait
    no_builds           so long, no program builds
    no_imports          so long, no dma-buf can be imported
    trace               each launch adds a line: the kernel, its queue, how many events it waits
                        for, 1 if it has an offset, and the size of its work-groups
"""

import functools
import subprocess

from .settings import BUILD, environment, require

DOT_EXTENSIONS = (
    "cl_khr_integer_dot_product cl_arm_integer_dot_product_int8"
    " cl_arm_integer_dot_product_accumulate_int8"
)


def _variables(settings):
    library = BUILD / "tests/layer/.libs/layer.so"
    assert library.exists(), f"{library} is not built"
    variables = {f"ARMCLD_LAYER_{name.upper()}": str(value) for name, value in settings.items()}
    return {"OPENCL_LAYERS": str(library), **variables}


@functools.cache
def _loader_takes_layers():
    """The CUDA toolkit's does not."""
    # Drivers leak when they are listed.
    env = environment(_variables({"driver": "layered"}) | {"ASAN_OPTIONS": "detect_leaks=0"})
    return b"layered" in subprocess.check_output(
        [BUILD / "daemon/armcld", "--list-devices"], env=env
    )


def layer(**settings):
    require(_loader_takes_layers(), "an OpenCL loader that takes layers")
    return _variables(settings)


def slow_motion():
    """For Daemon(env=...): its clock is ten times slower, and it sees eight cores."""
    return {
        "LD_PRELOAD": BUILD / "tests/layer/.libs/slow_motion.so",
        "ASAN_OPTIONS": "verify_asan_link_order=0",
    }


def launches(folder):
    """The lines of the trace, split."""
    return [line.split() for line in (folder / "trace").read_text().splitlines()]

"""What the drivers of Mali and Adreno need of the worker, on the test layer's imitation of them."""

import fnmatch
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from serving import assert_runs, matrix, mounted, send_prepare, transposer, wait_until, worker_of

import armcld
import harness
from harness.layer import launches, layer
from harness.network import Network
from harness.settings import ROOT

pytestmark = pytest.mark.skipif(
    harness.device_status()["device"]["type"] != "cpu", reason="a GPU has quirks of its own"
)


def turning(times, side=8):
    graph = transposer(side, side)
    for _ in range(times - 1):
        turned = armcld.Tensor("U8")
        graph.add("transpose", {"input": graph.outputs[0]}, {"output": turned}, permutation=(1, 0))
        graph.outputs[0] = turned
    return graph


@pytest.fixture
def gpu(start_daemon, tmp_path):
    return lambda **settings: start_daemon(env=layer(folder=tmp_path, gpu=1, **settings)).connect()


@pytest.fixture
def calls_of(tmp_path):
    def record(action, *arguments, **options):
        (tmp_path / "calls").write_text("")
        action(*arguments, **options)
        return (tmp_path / "calls").read_text().split()

    return record


def test_only_a_profile_uses_timers(gpu, calls_of):
    with gpu() as client:
        model = client.prepare(transposer())
        assert "timed_launch" not in calls_of(assert_runs, model)
        assert "timed_launch" in calls_of(model.run, matrix(), profile=True)


@pytest.mark.parametrize("fault", ["no_profiling", "broken_timers"])
def test_the_hosts_clock_stands_in_for_timers(start_daemon, tmp_path, fault):
    with start_daemon(env=layer(folder=tmp_path, **{fault: 1})).connect() as client:
        model = client.prepare(turning(3, 2048), fuse=False)
        (tmp_path / "trace").touch()
        assert_runs(model)
        assert any(has_offset == "1" for *_, has_offset, _ in launches(tmp_path))
        outputs = model.run(matrix(2048, 2048), profile=True)
        # No device moves 4 MiB in 10 microseconds.
        assert [one.device_ns > 10_000 for one in outputs.dispatches] == [True] * 3


@pytest.mark.parametrize(("name", "most"), [("Mali-G610 r0p0", 24), ("FD660", 16)])
def test_long_slices_are_flushed_on_the_way(gpu, calls_of, name, most):
    with gpu(name=name) as client:
        model = client.prepare(turning(61), fuse=False)
        calls = " ".join(call for _ in range(8) for call in calls_of(assert_runs, model))
    assert most // 2 < max(part.count("launch") for part in calls.split("flush")) <= most


def test_ports_are_mapped_but_not_while_a_kernel_runs(gpu, calls_of):
    with gpu() as client:
        model = client.prepare(transposer(300, 500))
        calls = [call for call in calls_of(assert_runs, model) if call != "flush"]
    assert re.fullmatch("unmap unmap (launch )+map map", " ".join(calls))


def test_a_run_after_one_that_was_stopped_gets_its_input(gpu, tmp_path):
    with gpu() as client:
        model = client.prepare(turning(9), fuse=False)
        (tmp_path / "trace").touch()
        (tmp_path / "hold").touch()
        run = model.submit(matrix(seed=1))
        wait_until(lambda: launches(tmp_path))
        run.cancel()
        client.status()
        (tmp_path / "hold").unlink()
        with pytest.raises(armcld.Error, match="cancelled"):
            run.result()
        for seed in (2, 3):
            assert_runs(model, seed)


def test_a_refused_launch_costs_only_its_run(gpu, tmp_path):
    with gpu() as client:
        model = client.prepare(transposer())
        (tmp_path / "refuse").touch()
        with pytest.raises(armcld.Error, match="CL_OUT_OF_RESOURCES"):
            model.run(matrix())
        assert_runs(model)
        assert client.status()["device"]["worker_restarts"] == 0


def test_a_failure_in_the_middle_of_a_slice_is_noticed(gpu, tmp_path):
    with gpu() as client:
        model = client.prepare(turning(5), fuse=False)
        for _ in range(4):
            assert_runs(model)
        (tmp_path / "fail_later").touch()
        with pytest.raises(armcld.DeviceLostError):
            model.run(matrix())


def test_no_kernel_gets_a_null_buffer(gpu, calls_of):
    net = Network()
    net.graph.outputs.append(net.convolve(net.input))
    with gpu() as client:
        assert "null" not in calls_of(client.prepare, net.graph)


def test_one_kernels_group_limit_is_its_own(gpu, tmp_path):
    net = Network()
    product = net.convolve(net.input)
    net.graph.outputs.append(net.convolve(product, 3, op="depthwise_conv2d"))
    with gpu(kernel_group_limit=16, limited_kernel="gemm") as client:
        model = client.prepare(net.graph)
        (tmp_path / "trace").write_text("")
        model.run(np.zeros(model.inputs[0].shape, model.inputs[0].storage))
    sizes = {kernel.split("_")[0]: int(size) for kernel, *_, size in launches(tmp_path)}
    assert sizes == {"gemm": 16, "depthwise": 64}


@pytest.mark.parametrize(
    ("name", "variant"),
    [
        ("Mali-G610 (Panfrost)", "gemm.dot_khr"),
        ("FD740", "gemm.dot_khr_mixed"),
        ("QUALCOMM Adreno(TM) 750", "gemm.dot_khr"),
        ("Adreno X1-85", "gemm.dot_khr_mixed"),
    ],
)
@pytest.mark.slow
def test_the_dot_products_signedness_follows_the_gpu(gpu, name, variant):
    net = Network()
    net.graph.outputs.append(net.convolve(net.input))
    with gpu(name=name, extensions="cl_khr_integer_dot_product") as client:
        assert client.prepare(net.graph).info.variants == (variant,)


@pytest.mark.parametrize(("given", "seen"), [(None, "panfrost,freedreno"), ("v3d", "v3d")])
def test_mesa_shows_its_gpus_and_keeps_its_machine_code(start_daemon, tmp_path, given, seen):
    """A compiler helper starts with the worker's environment."""
    (tmp_path / "hold_builds").touch()
    env = layer(folder=tmp_path) | {"RUSTICL_ENABLE": given}
    daemon = start_daemon(cache_dir=tmp_path, env=env)
    tasks = Path(f"/proc/{worker_of(daemon)}/task")
    with daemon.raw() as raw:
        send_prepare(raw, transposer())
        (helper,) = wait_until(
            lambda: " ".join(path.read_text() for path in tasks.glob("*/children")).split()
        )
        variables = wait_until(
            lambda: re.findall(
                "(?s).*RUSTICL.*MESA.*|.*MESA.*RUSTICL.*",
                Path(f"/proc/{helper}/environ").read_text(),
            )
        )[0]
    daemon.stop(9)
    (tmp_path / "hold_builds").unlink()
    assert f"RUSTICL_ENABLE={seen}" in variables
    assert re.search(r"MESA_SHADER_CACHE_DIR=[^\0]*/armcld-driver-\w+/kept\0", variables)


def test_no_kernel_uses_a_reserved_word():
    reserved = re.compile(r"\b(quad\d*|bool\d+|complex|imaginary|pipe|generic|uniform)\b")
    for path in ROOT.glob("kernels/**/*.[ch]*"):
        assert not reserved.search(re.sub("//.*", "", path.read_text())), path


def test_a_gpu_that_appears_later_restarts_the_service():
    rule = (ROOT / "packaging/systemd/70-armcld.rules").read_text()
    patterns = re.search(r'KERNEL=="(.*?)".*try-restart armcld.service', rule)[1].split("|")
    for node in ("mali0", "kgsl-3d0", "renderD128"):
        assert any(fnmatch.fnmatch(node, pattern) for pattern in patterns)


@pytest.mark.parametrize(
    ("driver", "icd", "cause"),
    [
        ("panthor", "other", "no OpenCL driver for panthor is registered\n +Install mesa-opencl"),
        ("panthor", "rusticl", "its driver does not list it"),
        ("vc4", "rusticl", "armcld knows no OpenCL driver for vc4"),
    ],
)
def test_doctor_says_why_a_gpu_is_not_used(tmp_path, driver, icd, cause):
    (tmp_path / f"{icd}.icd").write_text("libabsent.so\n")
    device = "/sys/class/drm/renderD128/device"
    script = (
        'mkdir -p "$0/dev" && mount --rbind /dev "$0/dev" && mount -t tmpfs dev /dev'
        ' && ln -s "$0"/dev/null "$0"/dev/shm /dev && mkdir /dev/dri && : >/dev/dri/renderD128'
        f" && mount -t tmpfs class /sys/class && mkdir -p {device}"
        f" && ln -s ../{driver} {device}/driver"
    )
    with harness.Daemon() as daemon:
        command = [harness.BUILD / "client/armclctl", "doctor", "--socket", daemon.socket]
        env = harness.environment({"OCL_ICD_VENDORS": tmp_path})
        done = subprocess.run(
            [*mounted(script, tmp_path), *command],
            env=env,
            capture_output=True,
            text=True,
            check=False,
        )
    assert re.search(f"OpenCL does not use /dev/dri/renderD128: {cause}", done.stdout), done

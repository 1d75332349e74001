"""The executor and the self-test, on drivers that the test layer makes odd or faulty."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from serving import assert_runs, config_file, matrix, transposer, wait_until, worker_of

import armcld
import harness
from harness import sample_cases
from harness.cases import case_graph
from harness.layer import DOT_EXTENSIONS, launches, layer
from harness.references import OPERATORS
from harness.sample_cases import DEPTHWISE, GEMM
from harness.samples import relu_model
from harness.settings import ROOT

slow = pytest.mark.slow
# Several queues, polled events and pinned memory, as with NVIDIA's driver.
DISCRETE_GPU = {
    "gpu": 1,
    "compute_units": 16,
    "extensions": "cl_nv_device_attribute_query cl_nv_create_buffer",
}


def check_case(client, case, **options):
    """Returns the variants that it used."""
    graph, arrays = case_graph({**case, "constant": list(case["inputs"])[1:]})
    with client.prepare(graph, **options) as model:
        got = dict(zip(case["outputs"], model.run(*arrays), strict=True))
        harness.assert_outputs(case, got, OPERATORS[case["op"]][1](case))
        return list(model.info.variants)


def disabled(status):
    return [variant["name"] for variant in status["variants"] if variant["disabled"]]


@pytest.fixture
def layered(start_daemon, tmp_path):
    """A client of a daemon whose layer takes its signals from tmp_path."""

    def start(*args, **settings):
        daemon = start_daemon(*args, env=layer(folder=tmp_path, **settings))
        clients.append(daemon.connect())
        return daemon, clients[-1]

    clients = []
    yield start
    for client in clients:
        client.close()


@slow
def test_every_variant_passes(layered):
    _, client = layered(extensions=DOT_EXTENSIONS)
    status = client.self_test()
    assert "gemm.dot_khr" in [variant["name"] for variant in status["variants"]]
    assert not disabled(status)


@slow
def test_a_wrong_variant_is_disabled_and_another_is_used(layered):
    daemon, client = layered(extensions=DOT_EXTENSIONS, wrong_dot=1, driver="wrong dot")
    assert "gemm.dot_khr" not in check_case(client, GEMM, variants=["gemm.dot_khr"])
    assert "gemm.dot_khr" in disabled(client.status())
    assert "warning: the kernel variant gemm.dot_khr failed" in daemon.log()


@slow
def test_a_variant_that_does_not_build_is_disabled(layered):
    _, client = layered(refuse_source="depthwise_tiled", driver="no tiles")
    assert "depthwise.tiled" not in check_case(client, DEPTHWISE, variants=["depthwise.tiled"])
    # A GPU tries the other variant with that source too.
    assert set(disabled(client.status())) - {"depthwise.tiled_dot"} == {"depthwise.tiled"}


@slow
def test_without_a_sound_variant_there_is_no_result(layered):
    _, client = layered(skip_kernel="depthwise", driver="no depthwise")
    with pytest.raises(armcld.Error, match="no kernel variant"):
        check_case(client, DEPTHWISE)


@slow
def test_a_compiler_that_is_not_thread_safe_gets_one_program_at_a_time(client, layered):
    # From a warm cache, the loads of both graphs start together.
    for case in (GEMM, DEPTHWISE):
        check_case(client, case)
    daemon, first = layered(fragile_compiler=1)
    with daemon.connect() as second, ThreadPoolExecutor() as pool:
        list(pool.map(check_case, (first, second), (GEMM, DEPTHWISE)))
    assert first.status()["device"]["worker_restarts"] == 1


@pytest.mark.parametrize("limit", ["kernel_group_limit", "device_group_limit"])
def test_a_width_of_757_with_work_groups_of_64(layered, limit):
    _, client = layered(gpu=1, **{limit: 64})
    assert_runs(client.prepare(transposer(3, 757)))
    assert_runs(client.prepare(transposer(757, 3)))


@slow
def test_operators_with_variants_fit_work_groups_of_64(layered):
    # NVIDIA's driver runs a kernel at its required size whatever it reports, so it is not asked.
    nvidia = "NVIDIA" in harness.device_status()["device"]["platform"]
    _, client = layered(gpu=1, **{"device_group_limit" if nvidia else "kernel_group_limit": 64})
    shapes = {"input": (1, 2, 757, 16), "weights": (1, 3, 3, 16)}
    wide = sample_cases.linear_case("depthwise_conv2d", shapes, 0.3, **DEPTHWISE["params"])
    for case in (wide, GEMM, sample_cases.proposal_case()):
        check_case(client, case)
    assert not disabled(client.status())


@pytest.mark.parametrize("fault", ["abort", "fail", "hang"])
def test_a_driver_fault_costs_one_run(layered, tmp_path, fault):
    _, client = layered("--config", config_file(tmp_path, watchdog_ms=2000))
    model = client.prepare(transposer())
    (tmp_path / fault).touch()
    with pytest.raises(armcld.DeviceLostError):
        model.run(matrix())
    assert_runs(model)


def test_running_out_of_device_memory_leaves_nothing(layered, tmp_path):
    _, client = layered()
    kept = client.prepare(transposer())
    before = client.status()["device"]["opencl_objects"]
    (tmp_path / "no_memory").touch()
    with pytest.raises(armcld.Error, match="buffer of 63 bytes") as caught:
        client.prepare(transposer(7, 9))
    assert caught.value.code == "out_of_memory"
    assert client.status()["device"]["opencl_objects"] == before
    assert_runs(kept)


@pytest.mark.parametrize("share_memory", [True, False])
def test_old_device_memory_never_shows(client, layered, tmp_path, share_memory):
    """Not even if a kernel fails to write its output."""
    # This leaves its pass in the cache, so the kernel is not tested again.
    (kernel,) = client.prepare(transposer()).run(matrix(), profile=True).dispatches
    _, poisoned = layered(poison=1, skip_kernel=kernel.kernel)
    model = poisoned.prepare(transposer(), share_memory=share_memory)
    assert not model.run(matrix())[0].any()


@pytest.mark.parametrize("disguise", [{}, DISCRETE_GPU], ids=["plain", "discrete"])
def test_large_runs_are_scheduled_in_pieces_and_leave_no_object(layered, tmp_path, disguise):
    def counts():
        ours = client.status()["device"]["opencl_objects"]
        return ours, int(np.fromfile(tmp_path / "objects", np.int64)[0])

    daemon, client = layered(**disguise)
    # The worker keeps the programs that it has used, so this one takes the same.
    client.prepare(transposer(150, 110)).close()
    wait_until(lambda: not client.status()["device"]["used_bytes"] and len(set(counts())) == 1)
    before = counts()
    (tmp_path / "trace").touch()
    with daemon.connect() as other, other.prepare(transposer(1500, 1100)) as model:
        inputs = [matrix(1500, 1100, seed) for seed in range(12)]
        runs = [model.submit(x, priority=("low", "high")[n % 2]) for n, x in enumerate(inputs)]
        for run, given in zip(runs, inputs, strict=True):
            np.testing.assert_array_equal(run.result()[0], given.T)
    assert any(has_offset == "1" for *_, has_offset, _ in launches(tmp_path))
    wait_until(lambda: counts()[0] <= before[0] and len(set(counts())) == 1)


def test_concurrent_clients_overlap_on_a_device_with_room(layered, tmp_path):
    daemon, client = layered(**DISCRETE_GPU)
    with daemon.connect() as other:
        models = [client.prepare(transposer()), other.prepare(transposer())]
        (tmp_path / "trace").touch()
        (tmp_path / "hold").touch()
        runs = [model.submit(matrix()) for model in models]
        wait_until(lambda: len({queue for _, queue, *_ in launches(tmp_path)}) == 2)
        (tmp_path / "hold").unlink()
        for run in runs:
            np.testing.assert_array_equal(run.result()[0], matrix().T)


def test_on_pocl_one_kernel_never_runs_in_two_queues_at_once(layered, tmp_path):
    """PoCL would miscount the launches, and now and then abort."""
    _, client = layered(**DISCRETE_GPU)
    if (
        harness.daemon.wait_for_device(client)["device"]["platform"]
        != "Portable Computing Language"
    ):
        pytest.skip("the device is not PoCL's")
    models = [client.prepare(transposer(*shape)) for shape in ((5, 7), (7, 5))]
    models.append(client.load_model(relu_model([4])))
    inputs = [np.zeros(model.inputs[0].shape, model.inputs[0].storage) for model in models]
    (tmp_path / "trace").touch()
    (tmp_path / "hold").touch()
    runs = [model.submit(given) for model, given in zip(models, inputs, strict=True)]
    wait_until(lambda: len(launches(tmp_path)) == 3)
    (tmp_path / "hold").unlink()
    names, queues, waits, *_ = zip(*launches(tmp_path), strict=True)
    assert names[0] == names[1] != names[2]
    assert len(set(queues)) == 3
    assert waits == ("0", "1", "0")
    assert not any(run.result()[0].any() for run in runs)


def test_the_scheduler_overtakes_cancels_and_drops_queued_runs(layered, tmp_path):
    def names():
        return [name for name, *_ in launches(tmp_path)]

    _, client = layered(compute_units=2)
    model, urgent = client.prepare(transposer()), client.load_model(relu_model([4]))
    (kernel,) = (dispatch.kernel for dispatch in model.run(matrix(), profile=True).dispatches)
    (tmp_path / "trace").touch()
    (tmp_path / "hold").touch()
    low = [model.submit(matrix(), priority="low") for _ in range(8)]
    late = model.submit(matrix(), priority="low", deadline=0.05)
    low.pop().cancel()
    with pytest.raises(armcld.DeadlineError):
        late.result()
    high = urgent.submit(np.array([-1, 2, -3, 4], np.float32), priority="high")
    wait_until(lambda: set(names()) - {kernel})
    assert names().count(kernel) <= 2, "only a short window should be in flight"
    (tmp_path / "hold").unlink()
    assert high.result()[0].tolist() == [0, 2, 0, 4]
    for run in low:
        np.testing.assert_array_equal(run.result()[0], matrix().T)
    assert names().count(kernel) == 7, "the cancelled and the late run should not start"


@pytest.mark.parametrize("disguise", [{}, DISCRETE_GPU], ids=["plain", "discrete"])
def test_an_idle_executor_never_wakes(layered, disguise):
    def stays_asleep():
        status = Path(f"/proc/{worker}/status")
        before = status.read_text().partition("voluntary")[2]
        time.sleep(0.3)
        return "(sleeping)" in status.read_text() and before in status.read_text()

    daemon, client = layered(**disguise)
    worker = worker_of(daemon)
    assert_runs(client.prepare(transposer()))
    wait_until(stays_asleep)


@slow
def test_a_short_soak():
    command = [sys.executable, ROOT / "tests/bench/soak.py", "--scale", "0.02"]
    subprocess.run([*command, "crowd", "flat", "kills"], check=True, timeout=harness.TIMEOUT)


@slow
def test_a_camera_loses_no_run_beside_heavy_users(shared):
    harness.require(os.geteuid() == 0, "root, who alone can connect as another user,")
    command = [sys.executable, ROOT / "tests/bench/soak.py", "--scale", "0.02", "heavy"]
    subprocess.run(command, check=True, timeout=harness.TIMEOUT)

"""What one client legally asks for must not cost another its memory, its loads or its runs."""

import contextlib
import re
import resource
from pathlib import Path

import numpy as np
import pytest
from serving import (
    OTHER_UID,
    assert_error,
    assert_runs,
    config_file,
    connect_as,
    frozen_worker,
    gatherer,
    inline_run,
    matrix,
    prepare,
    register,
    send_prepare,
    source,
    status_of,
    transposer,
    wait_until,
    worker_of,
)

import armcld
import harness
from harness.layer import launches, layer

MIB = 1 << 20


def with_setup(seed=0, side=8):
    """Joins a run's input to the transpose of a constant, which is done once."""
    row, turned, joined = armcld.Tensor("U8", (1, side)), armcld.Tensor("U8"), armcld.Tensor("U8")
    constant = armcld.Tensor("U8", (side, side), data=matrix(side, side, seed))
    graph = armcld.Graph([row], [joined])
    graph.add("transpose", {"input": constant}, {"output": turned}, permutation=(1, 0))
    graph.add("concatenation", {"inputs": [turned, row]}, {"output": joined}, axis=0)
    return graph


def used_bytes(client):
    return client.status()["device"]["used_bytes"]


def address_space(pid):
    return int(re.search(r"VmSize:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024


@pytest.fixture
def holding(tmp_path):
    """Launches wait inside it."""

    @contextlib.contextmanager
    def hold():
        (tmp_path / "trace").write_text("")
        (tmp_path / "hold").touch()
        try:
            yield
        finally:
            (tmp_path / "hold").unlink()

    return hold


def test_overlapping_prepares_are_charged_before_they_allocate(start_daemon, tmp_path, holding):
    """Setup comes after allocating, so one that gets there has allocated."""
    settings = config_file(tmp_path, device_bytes_per_user="100K")
    daemon = start_daemon("--config", settings, env=layer(folder=tmp_path))
    with daemon.connect() as client, daemon.raw() as raw:
        client.prepare(with_setup(9, 180)).close()
        with holding():
            with frozen_worker(daemon):
                for seed in range(3):
                    send_prepare(raw, with_setup(seed, 180))
                wait_until(lambda: client.status()["graphs"] == 3)
            for _ in range(2):
                assert_error(raw.final(), "limit", "device_bytes_per_user")
        assert raw.final().graph.handle


def test_dispatches_count_against_the_quota(start_daemon, tmp_path):
    def chain(length):
        graph = transposer()
        for _ in range(length):
            turned = armcld.Tensor("U8")
            ports = {"input": graph.outputs[0]}, {"output": turned}
            graph.add("transpose", *ports, permutation=(1, 0))
            graph.outputs[0] = turned
        return graph

    daemon = start_daemon("--config", config_file(tmp_path, device_bytes_per_user="100K"))
    with daemon.connect() as client:
        with pytest.raises(armcld.LimitError, match=r"dispatches.*device_bytes_per_user"):
            client.prepare(chain(100), fuse=False)
        kept = client.prepare(chain(30), fuse=False)
        with pytest.raises(armcld.LimitError, match="device_bytes_per_user"):
            client.prepare(chain(32), fuse=False)
        assert_runs(kept)


def test_graphs_together_never_exceed_the_device(start_daemon):
    with start_daemon(env=layer(memory_mib=5)).connect() as client:
        models = [client.prepare(transposer(1024, 1024 + n)) for n in range(2)]
        with pytest.raises(armcld.Error, match="other graphs leave") as refusal:
            client.prepare(transposer(1024, 1026))
        assert refusal.value.code == "out_of_memory"
        for n in range(2, 10):  # what was just released is there at once
            models.pop().close()
            models.append(client.prepare(transposer(1024, 1024 + n)))
        assert_runs(models[0])
        assert client.status()["device"]["worker_restarts"] == 0


def test_a_graph_past_the_hosts_memory_leaves_the_worker_alive(start_daemon):
    daemon = start_daemon(env={"ASAN_OPTIONS": "allocator_may_return_null=1"})
    with daemon.connect() as client:
        model, device = client.prepare(transposer()), client.status()["device"]
        if device["type"] != "cpu":
            pytest.skip("the device has memory of its own")
        room = address_space(device["worker_pid"]) + 200 * MIB
        resource.prlimit(device["worker_pid"], resource.RLIMIT_AS, (room, room))
        with pytest.raises(armcld.Error) as refusal:
            client.prepare(transposer(20000, 20000))
        assert refusal.value.code == "out_of_memory"
        assert_runs(model)
        assert client.status()["device"]["worker_restarts"] == 0


def test_a_high_run_gets_an_instance_past_the_budget_and_gives_it_back(
    start_daemon, tmp_path, holding
):
    # Spare instances may take 1 MiB, and one takes 2.
    daemon = start_daemon(env=layer(folder=tmp_path, memory_mib=16))
    with daemon.connect() as client, daemon.connect() as urgent:
        shape, given = (1024, 1024), matrix(1024, 1024)
        low, high = client.prepare(transposer(*shape)), urgent.prepare(transposer(*shape))
        one = used_bytes(client)
        with holding():
            runs = [low.submit(given, priority="low") for _ in range(2)]
            wait_until(lambda: launches(tmp_path))
            assert used_bytes(client) == one
            runs.append(high.submit(given, priority="high"))
            urgent.status()
        for run in runs:
            np.testing.assert_array_equal(run.result()[0], given.T)
        wait_until(lambda: used_bytes(client) == 2 * one)
        wait_until(lambda: used_bytes(client) == one)
        assert_runs(high)


def test_setup_goes_through_the_schedulers_queue(start_daemon, tmp_path, holding):
    daemon = start_daemon(env=layer(folder=tmp_path, compute_units=2))
    with daemon.connect(priority="high") as urgent, daemon.raw() as raw:
        urgent.prepare(with_setup(1))
        model = urgent.prepare(transposer())
        with holding():
            run = model.submit(matrix())
            wait_until(lambda: launches(tmp_path))
            send_prepare(raw, with_setup())
            # The small graph follows it, and needs no launch.
            prepare(raw, 9, 9)
        np.testing.assert_array_equal(run.result()[0], matrix().T)
        assert raw.final().graph.handle
        assert len({queue for _, queue, *_ in launches(tmp_path)}) == 1 < len(launches(tmp_path))


def test_an_abandoned_prepare_stops(start_daemon, tmp_path, holding):
    daemon = start_daemon(env=layer(folder=tmp_path, compute_units=2, false_clock=1))
    with daemon.connect() as client:

        def setup_launches(seed, abandon):
            with daemon.raw() as raw:
                with holding():
                    request = send_prepare(raw, with_setup(seed, 2000))
                    wait_until(lambda: len(launches(tmp_path)) == 2)
                    if abandon:
                        raw.send(cancel={"request": request})
                        assert_error(raw.final(), "cancelled")
                        client.status()  # the worker answers this after it has read that
                assert abandon or raw.final().graph.handle
            wait_until(lambda: not client.status()["graphs"])
            return len(launches(tmp_path))

        client.prepare(with_setup()).close()
        assert setup_launches(1, abandon=True) == 2 < setup_launches(2, abandon=False)


def test_one_users_prepares_leave_threads_for_another(start_daemon, tmp_path, holding):
    daemon = start_daemon(env=layer(folder=tmp_path))
    with daemon.raw() as raw, connect_as(daemon, OTHER_UID) as greedy:
        assert raw.call(prepare={"payload": {"data": with_setup(99).serialize()}}).graph.handle
        with holding():
            for seed in range(20):
                send_prepare(greedy, with_setup(seed))
            wait_until(lambda: status_of(daemon)["graphs"] == 21)
            prepare(raw, 9, 9)
        assert all(greedy.final().graph.handle for _ in range(20))


def test_an_idle_connection_gives_back_its_buffer_for_inline_tensors(start_daemon):
    def buffers():
        return Path(f"/proc/{daemon.pid}/maps").read_text().count("armcld-inline")

    daemon, given = start_daemon(), matrix(512, 512)
    with daemon.raw() as raw:
        run = inline_run(prepare(raw, 512, 512), given)
        assert raw.call(run=run).HasField("result")
        assert buffers() == 1
        wait_until(lambda: buffers() == 0)
        assert raw.call(run=run).HasField("result")


def test_the_default_for_descriptors_leaves_room(start_daemon):
    daemon = start_daemon(wrapper=("prlimit", "--nofile=150"))
    worker_of(daemon)
    with connect_as(daemon, OTHER_UID) as greedy, daemon.raw() as raw:
        replies = [register(greedy, 4096) for _ in range(150)]
        assert replies[0].HasField("region")
        assert_error(replies[-1], "limit", "descriptors_per_user = 50")
        assert raw.call(prepare=source()).graph.handle


def test_a_region_is_mapped_whole_or_refused(start_daemon, tmp_path):
    daemon = start_daemon("--config", config_file(tmp_path, region_bytes_per_user="8G"))
    is_32_bit = (harness.BUILD / "daemon/armcld").read_bytes()[4] == 1
    with daemon.raw() as raw:
        reply = register(raw, 2**32 + 4096)
    if is_32_bit:
        assert_error(reply, "region", str(2**32 + 4096))
    else:
        assert reply.region.size == 2**32 + 4096


def test_a_spare_instance_is_charged_to_the_user_who_needs_it(start_daemon, tmp_path):
    for quota, instances in (("3M", 1), ("5M", 2)):
        settings = config_file(tmp_path, device_bytes_per_user=quota)
        with start_daemon("--config", settings).connect() as client:
            model, given = client.prepare(transposer(1024, 1024)), matrix(1024, 1024)
            most = one = used_bytes(client)
            for _ in range(20):
                for run in [model.submit(given) for _ in range(6)]:
                    run.result()
                most = max(most, used_bytes(client))
            assert most == instances * one


@pytest.mark.slow
def test_a_load_from_the_cache_passes_those_that_build(start_daemon, tmp_path):
    daemon = start_daemon(cache_dir=tmp_path, env=layer(folder=tmp_path))
    with daemon.connect() as client:
        client.prepare(transposer()).close()
    with daemon.raw() as raw:
        (tmp_path / "hold_builds").touch()
        for length in range(2, 40):
            send_prepare(raw, gatherer(length))
        wait_until(lambda: status_of(daemon)["graphs"] == 38)
        prepare(raw, 9, 9)
        (tmp_path / "hold_builds").unlink()
        assert all(raw.final().graph.handle for _ in range(38))


def test_a_cancel_overtakes_requests_that_have_to_wait(daemon):
    with daemon.raw() as raw:
        run = inline_run(prepare(raw), matrix())
        with frozen_worker(daemon):
            loading = raw.send(prepare=source(7, 3))
            for _ in range(1100):
                raw.send(run=run)
            raw.send(cancel={"request": loading})
            reply = raw.final()
            assert reply.id == loading
            assert_error(reply, "cancelled")
        assert sum(raw.final().HasField("result") for _ in range(1101)) == 1100


def test_default_quotas_follow_the_memory(daemon):
    total = int(re.search(r"MemTotal:\s+(\d+)", Path("/proc/meminfo").read_text())[1]) * 1024
    with daemon.raw() as raw:
        limits = {entry.name: entry.value for entry in raw.welcome.limits}
    for name, eighths in {"device": 3, "region": 2, "source": 1, "unread": 1}.items():
        assert 0 < limits[f"{name}_bytes_per_user"] <= total * eighths / 8


@pytest.mark.parametrize(
    ("op", "shape", "params"),
    [
        ("softmax", (1, 2**22 + 1), {}),
        ("l2_normalization", (1, 2**22 + 1), {}),
        ("max_pool2d", (1, 1025, 1024, 1), {"size": [1025, 1024]}),
    ],
)
def test_what_one_work_group_would_do_alone_is_limited(client, op, shape, params):
    given, made = armcld.Tensor("F32", shape, name="x"), armcld.Tensor("F32")
    graph = armcld.Graph([given], [made])
    graph.add(op, {"input": given}, {"output": made}, **params)
    with pytest.raises(armcld.LimitError, match=r"depend on \d+ elements of 'x'; the limit is"):
        client.validate(graph)

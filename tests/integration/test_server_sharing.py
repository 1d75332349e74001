"""Quotas, rights and status, and clients that misbehave."""

import contextlib
import os
import resource
import socket
import subprocess
import sys

import pytest
from serving import (
    OTHER_UID,
    assert_error,
    assert_serves,
    config_file,
    connect_as,
    descriptor_count,
    frozen_worker,
    inline_run,
    matrix,
    prepare,
    register,
    reload,
    source,
    status_of,
    wait_until,
    worker_of,
)

import harness
import harness.samples

HIGH, LOW = 1, 2


@pytest.fixture(scope="module")
def configurable(tmp_path_factory):
    folder = tmp_path_factory.mktemp("config")
    with harness.Daemon("--config", config_file(folder)) as daemon:

        def configure(*settings, **limits):
            config_file(folder, *settings, **limits)
            reload(daemon)
            return daemon

        yield configure


@pytest.mark.parametrize(
    ("limit", "value"),
    [
        ("tensor_bytes", 63),
        ("graph_bytes", 10),
        ("source_bytes_per_user", 10),
        ("graphs_per_user", 0),
        ("device_bytes_per_user", 1),
    ],
)
def test_a_prepare_past_a_limit_names_it(configurable, limit, value):
    with configurable(**{limit: value}).raw() as raw:
        assert {entry.name: entry.value for entry in raw.welcome.limits}[limit] == value
        assert_error(raw.call(prepare=source()), "limit", limit)


@pytest.mark.parametrize(
    ("limit", "value"), [("regions_per_user", 2), ("region_bytes_per_user", "8K")]
)
def test_regions_count_for_the_user_and_are_returned(configurable, limit, value):
    daemon = configurable(**{limit: value})
    with daemon.raw() as first, daemon.raw() as second:
        region = register(first, 4096).region.handle
        assert register(second, 4096).region.handle
        assert_error(register(second, 4096), "limit", limit)
        first.call(release={"handle": region})
        assert register(second, 4096).region.handle


def test_descriptors_are_limited(configurable):
    with configurable(descriptors_per_user=20).raw() as raw:
        replies = [register(raw, 4096) for _ in range(20)]
        assert replies[0].region.handle
        assert_error(replies[-1], "limit", "descriptors_per_user")


def test_queued_runs_are_limited(configurable):
    daemon = configurable(queued_runs_per_user=3)
    with daemon.raw() as raw:
        run = inline_run(prepare(raw), matrix())
        with frozen_worker(daemon):
            requests = [raw.send(run=run) for _ in range(4)]
            refusal = raw.final()
            assert refusal.id == requests[-1]
            assert_error(refusal, "limit", "queued_runs_per_user")
        assert all(raw.final().HasField("result") for _ in range(3))


def test_unread_replies_are_limited(configurable):
    with configurable(unread_bytes_per_user="1500K").raw() as raw:
        run = inline_run(prepare(raw, 1000, 1000), matrix(1000, 1000))
        raw.send(run=run)
        raw.send(run=run)
        refusal, result = sorted((raw.final(), raw.final()), key=lambda reply: -reply.id)
        assert_error(refusal, "limit", "unread_bytes_per_user")
        assert result.HasField("result")
        assert raw.call(run=run).HasField("result")


def test_connections_are_limited_for_each_user(configurable):
    daemon = configurable(connections_per_user=2)
    with daemon.raw(), daemon.raw(), daemon.raw(hello=False) as third:
        assert_error(third.receive(), "limit", "connections_per_user")
        with connect_as(daemon, OTHER_UID) as other:
            prepare(other)


def test_high_priority_needs_the_group(configurable):
    daemon = configurable("priority_group = 61235")
    with connect_as(daemon, OTHER_UID, hello=False) as raw:
        assert_error(raw.call(hello={"priority": HIGH}), "permission", "priority_group")
        assert raw.call(hello={"priority": LOW}).HasField("welcome")
        assert_error(raw.call(run=inline_run(prepare(raw), matrix(), priority=HIGH)), "permission")
    with connect_as(daemon, OTHER_UID, groups=[7, 61235]) as raw:
        assert raw.call(run=inline_run(prepare(raw), matrix(), priority=HIGH)).HasField("result")


def test_only_root_sees_other_users(configurable):
    daemon = configurable()
    with daemon.raw() as root, connect_as(daemon, OTHER_UID) as other:
        assert {client.uid for client in root.call(status={}).status.clients} == {0, OTHER_UID}
        assert {client.uid for client in other.call(status={}).status.clients} == {OTHER_UID}


def test_status_describes_each_client(daemon):
    with daemon.raw() as raw:
        graph = prepare(raw)
        register(raw, 8192)
        results = [raw.call(run=inline_run(graph, matrix(), priority=LOW)).result for _ in range(5)]
        raw.call(run={"graph": graph})
        own = raw.call(status={}).status.clients[-1]
    assert (own.pid, own.uid, own.priority) == (os.getpid(), os.geteuid(), LOW)
    assert (own.runs, own.errors, own.region_bytes) == (5, 1, 8192)
    assert own.device_us == sum(result.device_ns for result in results) // 1000
    assert own.queue_us == sum(result.queue_ns for result in results) // 1000
    assert own.process.startswith("py")
    assert own.device_bytes > 0
    assert 0 < own.p50_us <= own.p99_us


def test_clients_that_stall_hold_up_nobody_and_leave_nothing(configurable):
    daemon = configurable()
    assert_serves(daemon)
    wait_until(lambda: status_of(daemon)["graphs"] == 0)
    before = descriptor_count(daemon.pid)
    with daemon.raw() as halfway, daemon.raw() as uploading, daemon.raw() as deaf:
        halfway.send_bytes(b"\x00\x00\x10\x00abc", [sys.__stderr__.fileno()] * 100)
        uploading.send(prepare={"payload": {"chunked_size": 100 << 20}})
        run = inline_run(prepare(deaf, 1000, 1000), matrix(1000, 1000))
        deaf.socket.settimeout(0.3)
        with pytest.raises(socket.timeout):
            for _ in range(200):
                deaf.send(run=run)
        assert_serves(daemon)
    wait_until(lambda: descriptor_count(daemon.pid) <= before)
    wait_until(lambda: status_of(daemon)["graphs"] == 0)


def test_a_killed_client_leaves_nothing(daemon):
    wait_until(lambda: status_of(daemon)["graphs"] == 0)
    program = (
        "import sys, armcld, serving\n"
        "model = armcld.connect(sys.argv[1]).prepare(serving.transposer(300, 300))\n"
        "for _ in model.stream(serving.matrix(300, 300) for _ in range(10**9)):\n"
        "    print(flush=True)\n"
    )
    command = [sys.executable, "-c", program, daemon.socket]
    environment = harness.environment({"PYTHONPATH": os.pathsep.join(sys.path)})
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as child:
        assert child.stdout.read(20) == b"\n" * 20
        child.kill()
    wait_until(lambda: status_of(daemon)["graphs"] == 0)
    assert child.pid not in [client["pid"] for client in status_of(daemon)["clients"]]


def test_256_clients_at_once(daemon):
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(daemon.raw()) for _ in range(256)]
        for number, raw in enumerate(clients):
            raw.send(prepare=source(8 + number % 4, 16))
        wanted = []
        for number, raw in enumerate(clients):
            graph = raw.final().graph.handle
            given = [matrix(8 + number % 4, 16, 4 * number + n) for n in range(4)]
            wanted.append({raw.send(run=inline_run(graph, array)): array for array in given})
        for raw, arrays in zip(clients, wanted, strict=True):
            while arrays:
                reply = raw.final()
                assert reply.result.outputs[0].payload.data == arrays.pop(reply.id).T.tobytes()


def test_running_out_of_descriptors_passes(start_daemon):
    daemon = start_daemon()
    worker_of(daemon)
    with daemon.raw() as steady, contextlib.ExitStack() as stack:
        run = inline_run(prepare(steady), matrix())
        assert steady.call(run=run).HasField("result")
        limits = resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE)
        few = descriptor_count(daemon.pid) + 3
        resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE, (few, limits[1]))
        crowd = [stack.enter_context(daemon.raw(hello=False)) for _ in range(20)]
        wait_until(lambda: "cannot accept" in daemon.log())
        assert steady.call(run=run).HasField("result")
        assert_error(register(steady, 4096), "region")
        resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE, limits)
        assert all(raw.call(hello={}).HasField("welcome") for raw in crowd)


def test_clients_cannot_flood_the_log(start_daemon):
    daemon = start_daemon()
    for _ in range(100):
        with daemon.raw(hello=False) as raw:
            assert_error(raw.call(status={}), "protocol")
    assert daemon.log().count("must be a hello") < 100
    assert "too many client records" in daemon.log()

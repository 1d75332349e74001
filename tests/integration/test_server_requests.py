"""Frames, requests, regions and handles, as a client in any language meets them."""

import fcntl
import mmap
import os
import socket

import pytest
from serving import (
    assert_error,
    assert_runs,
    assert_serves,
    frozen_worker,
    inline_run,
    matrix,
    prepare,
    register,
    settle,
    source,
    span,
    status_of,
    transposer,
    wait_until,
)

import harness


@pytest.fixture
def raw(daemon):
    with daemon.raw() as connection:
        yield connection


def framed(body):
    return len(body).to_bytes(4, "little") + body


@pytest.mark.parametrize(
    ("data", "code", "word"),
    [
        (framed(b"\xff\xff\xff"), "protocol", "not a valid Request"),
        (framed(b""), "protocol", "id is 0"),
        (b"GET / HTTP/1.1\r\n\r\n", "limit", "frame_bytes"),
        (b"\xff\xff\xff\xff", "limit", "4294967295"),
        # A run with a million empty inputs.
        (framed(b"\x08\x09\x2a\x80\x80\x80\x01" + b"\x12\x00" * 2**20), "limit", "decode"),
    ],
    ids=["garbage", "empty", "http", "huge", "expanding"],
)
def test_a_malformed_frame_ends_only_its_own_connection(raw, client, data, code, word):
    model = client.prepare(transposer())
    raw.send_bytes(data)
    reply = raw.receive()
    assert_error(reply, code, word)
    assert reply.id == 0
    assert raw.receive() is None
    assert_runs(model)


def test_hello_comes_first_and_once(daemon):
    with daemon.raw(hello=False) as raw:
        assert_error(raw.call(status={}), "protocol", "hello")
    with daemon.raw(hello=False) as raw:
        assert raw.call(hello={"version": 99}).welcome.version == 1
        assert_error(raw.call(hello={}), "protocol", "already")


def test_an_unknown_request_is_refused_and_the_connection_lasts(raw):
    raw.send_bytes(framed(b"\x08\x4d\xfa\x07\x00"))
    reply = raw.receive()
    assert reply.id == 77
    assert_error(reply, "unsupported")
    prepare(raw)


def test_an_id_that_is_still_open_is_refused(raw):
    request = raw.send(validate={"payload": {"chunked_size": 10}})
    assert_error(raw.call(id=request, status={}), "protocol", "still open")


@pytest.mark.parametrize(
    ("fields", "code", "word"),
    [
        ({}, "protocol", "no payload"),
        ({"payload": {"chunked_size": 2**63}}, "limit", "graph_bytes"),
        ({"format": 1, "payload": {"chunked_size": 2**40}}, "limit", "model_bytes"),
        ({**source(), "options": {"variants": ["gemm.none"]}}, "param", "gemm.none"),
        ({**source(), "options": {"batch_size": 2}}, "param", "batch_size"),
    ],
)
def test_a_bad_source_is_refused(raw, fields, code, word):
    assert_error(raw.call(prepare=fields), code, word)


def test_replies_are_utf8_whatever_the_names(raw):
    graph = transposer(name="abcd").serialize().replace(b"abcd", b"\xff\xc3\xa9\xc3")
    reply = raw.call(validate={"payload": {"data": graph}})
    text = reply.error.message or reply.graph.inputs[0].name
    assert isinstance(text, str)
    assert "?é?" in text or "UTF-8" in text


def test_a_bad_run_names_its_tensor(raw):
    graph = prepare(raw)
    assert_error(raw.call(run={"graph": graph}), "param", "0 inputs")
    assert_error(raw.call(run=inline_run(graph, matrix(7, 9))), "input_shape", "'x'", "63", "64")
    assert_error(raw.call(run=inline_run(graph, matrix(), outputs=[{}, {}])), "param", "2 outputs")
    request = raw.send(run={"graph": graph, "inputs": [{"chunked_size": 64}]})
    assert_error(raw.call(id=request, chunk={"data": bytes(65)}), "protocol", "65")
    raw.send(id=request, chunk={"data": bytes(64)})
    assert raw.call(run=inline_run(graph, matrix())).HasField("result")


def test_pipelined_runs_each_get_their_own_result(raw):
    graph = prepare(raw)
    wanted = {raw.send(run=inline_run(graph, matrix(seed=n))): matrix(seed=n) for n in range(1500)}
    while wanted:
        reply = raw.final()
        assert reply.result.outputs[0].payload.data == wanted.pop(reply.id).T.tobytes()


def test_large_tensors_travel_in_interleaved_chunks(raw):
    graph = prepare(raw, 1000, 1300)
    run = {"graph": graph, "inputs": [{"chunked_size": 1_300_000}]}
    given = {raw.send(run=run): matrix(1000, 1300, seed) for seed in range(2)}
    for start in range(0, 1000, 150):
        for request, array in given.items():
            raw.send(id=request, chunk={"data": array[start : start + 150].tobytes()})
    got = dict.fromkeys(given, b"")
    while given:
        reply = raw.receive()
        assert len(reply.chunk.data) <= 256 << 10
        got[reply.id] += reply.chunk.data
        if not reply.HasField("chunk"):
            assert reply.result.outputs[0].payload.chunked_size == 1_300_000
            assert got[reply.id] == given.pop(reply.id).T.tobytes()


def test_a_client_that_stops_writing_still_gets_its_replies(raw):
    graph = prepare(raw)
    run = raw.send(run=inline_run(graph, matrix()))
    upload = raw.send(validate={"payload": {"chunked_size": 10}})
    raw.socket.shutdown(socket.SHUT_WR)
    replies = {reply.id: reply for reply in iter(raw.final, None)}
    assert replies[run].result.outputs[0].payload.data == matrix().T.tobytes()
    assert_error(replies[upload], "protocol", "last chunk")


def test_a_range_must_lie_in_its_region(raw):
    region = register(raw, 8192).region.handle

    def run(rows, columns, offset):
        inputs = [span(region, offset, rows * columns)]
        return raw.call(run={"graph": prepare(raw, rows, columns), "inputs": inputs})

    assert run(64, 64, 4096).result.outputs[0].payload.data == bytes(4096)
    assert_error(run(17, 241, 4096), "region", "4097", "8192")
    assert_error(run(64, 64, 2**64 - 2048), "region", str(2**64 - 2048))


def test_a_source_and_unaligned_tensors_in_a_region(raw):
    descriptor = harness.sealed_memfd(8192)
    memory = mmap.mmap(descriptor, 8192)
    region = raw.call([descriptor], register_region={}).region.handle
    os.close(descriptor)
    serialized = transposer().serialize()
    memory[4001 : 4001 + len(serialized)] = serialized
    graph = raw.call(prepare={"payload": span(region, 4001, len(serialized))}).graph.handle
    memory[3:67] = matrix().tobytes()
    run = {"graph": graph, "inputs": [span(region, 3, 64)]}
    assert_error(raw.call(run={**run, "outputs": [span(region, 101, 63)]}), "output_shape", "63")
    where = raw.call(run={**run, "outputs": [span(region, 101, 99)]}).result.outputs[0].payload
    assert (where.range.region, where.range.offset, where.range.size) == (region, 101, 64)
    assert memory[101:200] == matrix().T.tobytes() + bytes(35)


def test_only_a_sealed_writable_memfd_is_a_region(raw, tmp_path):
    (tmp_path / "file").write_bytes(bytes(4096))
    sealed = harness.sealed_memfd(4096)
    for descriptor, word in [
        (harness.sealed_memfd(4096, fcntl.F_SEAL_GROW), "F_SEAL_SHRINK"),
        (harness.sealed_memfd(4096, fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_WRITE), "F_SEAL_WRITE"),
        (harness.sealed_memfd(0), "0 bytes"),
        (os.open(tmp_path / "file", os.O_RDWR), "F_SEAL_SHRINK"),
        (os.open(f"/proc/self/fd/{sealed}", os.O_RDONLY), "writing"),
    ]:
        assert_error(raw.call([descriptor], register_region={}), "region", word)
        os.close(descriptor)
    os.close(sealed)
    assert_error(raw.call(register_region={}), "region", "no descriptor")


def test_a_stray_descriptor_is_closed_and_not_taken_for_a_region(raw):
    reading, writing = os.pipe()
    assert raw.call([writing] * 200, status={}).HasField("status")
    os.close(writing)
    assert register(raw, 12288).region.size == 12288
    assert os.read(reading, 1) == b""
    os.close(reading)


def test_handles_belong_to_one_connection_and_one_kind(daemon, raw):
    graph, region = prepare(raw), register(raw, 4096).region.handle
    with daemon.raw() as other:
        own = prepare(other)
        for request in [
            {"run": inline_run(graph, matrix())},
            {"run": {"graph": own, "inputs": [span(region, 0, 64)]}},
            {"run": inline_run(own, matrix(), outputs=[span(region, 0, 64)])},
            {"validate": {"payload": span(region, 0, 64)}},
            {"release": {"handle": graph}},
            {"release": {"handle": region}},
        ]:
            assert_error(other.call(**request), "unknown_handle")
    assert_error(raw.call(run=inline_run(region, matrix())), "unknown_handle")
    assert raw.call(release={"handle": graph}).HasField("done")
    assert_error(raw.call(release={"handle": graph}), "unknown_handle")
    assert_error(raw.call(run=inline_run(graph, matrix())), "unknown_handle")


def test_a_release_waits_for_the_run(daemon, raw):
    graph, region = prepare(raw), register(raw, 4096).region.handle
    run = {"graph": graph, "inputs": [span(region, 0, 64)]}
    with frozen_worker(daemon):
        first = raw.send(run=run)
        releases = {raw.send(release={"handle": handle}) for handle in (region, graph)}
        assert_error(raw.call(run=run), "unknown_handle")
    replies = [raw.final() for _ in range(3)]
    assert (replies[0].id, replies[0].result.outputs[0].payload.data) == (first, bytes(64))
    assert {reply.id for reply in replies[1:] if reply.HasField("done")} == releases


def test_the_owner_of_a_region_may_leave_during_a_run(daemon, raw):
    wait_until(lambda: status_of(daemon)["graphs"] == 0)
    graph, region = prepare(raw), register(raw, 4096).region.handle
    run = {"graph": graph, "inputs": [span(region, 0, 64)], "outputs": [span(region, 64, 64)]}
    restarts = status_of(daemon)["device"]["worker_restarts"]
    with frozen_worker(daemon):
        raw.send(run=run)
        settle(raw)
        raw.close()
    assert_serves(daemon)
    wait_until(lambda: status_of(daemon)["graphs"] == 0)
    assert status_of(daemon)["device"]["worker_restarts"] == restarts


def test_cancelling(raw):
    graph = prepare(raw)
    upload = raw.send(run={"graph": graph, "inputs": [{"chunked_size": 64}]})
    reply = raw.call(cancel={"request": upload})
    assert reply.id == upload
    assert_error(reply, "cancelled")
    assert raw.final().HasField("done")
    assert raw.call(cancel={"request": upload}).HasField("done")


def test_a_run_is_dropped_after_its_deadline(daemon, raw):
    graph = prepare(raw)
    with frozen_worker(daemon):
        raw.send(run=inline_run(graph, matrix(), deadline_us=1))
        settle(raw)
    assert_error(raw.final(), "deadline")
    assert raw.call(run=inline_run(graph, matrix(), deadline_us=2**64 - 1)).HasField("result")


def test_equal_bytes_and_options_share_one_graph(daemon, client):
    wait_until(lambda: client.status()["graphs"] == 0)
    first = client.prepare(transposer(50, 60))
    used = client.status()["device"]["used_bytes"]
    with daemon.connect() as other:
        second = other.prepare(transposer(50, 60))
        status = client.status()
        assert (status["graphs"], status["device"]["used_bytes"]) == (1, used)
        first.close()
        assert_runs(second)
        kept = [other.prepare(transposer(50, 60), fuse=False), other.prepare(transposer(60, 50))]
        assert client.status()["graphs"] == 1 + len(kept)
    wait_until(lambda: client.status()["graphs"] == 0)

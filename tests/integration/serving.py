"""What the tests of the server share: a graph that is easy to check, and ways to watch and wait."""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

import armcld
import harness

OTHER_UID = 61234


def transposer(rows=8, columns=8, name="x"):
    given, made = armcld.Tensor("U8", (rows, columns), name=name), armcld.Tensor("U8")
    graph = armcld.Graph([given], [made])
    graph.add("transpose", {"input": given}, {"output": made}, permutation=(1, 0))
    return graph


def gatherer(length):
    table, picked = armcld.Tensor("U8", (length,)), armcld.Tensor("U8")
    indices = armcld.Tensor("S32", (1,))
    graph = armcld.Graph([table, indices], [picked])
    graph.add("gather", {"input": table, "indices": indices}, {"output": picked})
    return graph


def matrix(rows=8, columns=8, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (rows, columns), np.uint8)


def assert_runs(model, seed=0):
    given = matrix(*model.inputs[0].shape, seed)
    np.testing.assert_array_equal(model.run(given)[0], given.T)


def assert_serves(daemon):
    with daemon.connect() as client:
        assert_runs(client.prepare(transposer()))


def source(*shape, **options):
    return {"payload": {"data": transposer(*shape, **options).serialize()}}


def prepare(raw, *shape):
    reply = raw.call(prepare=source(*shape))
    assert reply.graph.handle, reply
    return reply.graph.handle


def send_prepare(raw, graph):
    return raw.send(prepare={"payload": {"data": graph.serialize()}})


def inline_run(graph, given, **fields):
    return {"graph": graph, "inputs": [{"data": given.tobytes()}], **fields}


def register(raw, size):
    """The reply to registering a new region."""
    descriptor = harness.sealed_memfd(size)
    try:
        return raw.call([descriptor], register_region={})
    finally:
        os.close(descriptor)


def span(region, offset, size):
    return {"range": {"region": region, "offset": offset, "size": size}}


def assert_error(reply, code, *words):
    assert harness.RawConnection.code(reply) == code, reply
    for word in words:
        assert word in reply.error.message


def settle(raw):
    """Returns once the daemon has read all that was sent, none of which may have been answered."""
    request = raw.send(cancel={"request": 2**63})
    assert raw.final().id == request


def wait_until(condition):
    give_up = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.005)
    return value


def status_of(daemon):
    with daemon.connect() as client:
        return client.status()


def worker_of(daemon):
    with daemon.connect() as client:
        return harness.daemon.wait_for_device(client)["device"]["worker_pid"]


def process_state(pid):
    """Such as "S" or "T"; "Z" also if it is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return "Z"


@contextlib.contextmanager
def frozen(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        wait_until(lambda: process_state(pid) == "T")
        yield pid
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)


def frozen_worker(daemon):
    """Runs stay open for as long as this lasts."""
    return frozen(worker_of(daemon))


def descriptor_count(pid):
    return len(list(Path(f"/proc/{pid}/fd").iterdir()))


def config_file(folder, daemon="", **limits):
    path = folder / "armcld.conf"
    lines = ["[daemon]", daemon, "[limits]", *(f"{key} = {value}" for key, value in limits.items())]
    path.write_text("\n".join(lines) + "\n")
    return path


def reload(daemon, expected="reloaded"):
    before = daemon.log().count(expected)
    daemon.process.send_signal(signal.SIGHUP)
    wait_until(lambda: daemon.log().count(expected) > before)


def connect_as(daemon, uid, groups=(), hello=True):
    """The daemon goes by the credentials at the moment of connecting."""
    harness.require(os.geteuid() == 0, "root, who alone can connect as another user,")
    daemon.folder.chmod(0o711)
    Path(daemon.socket).chmod(0o666)
    ours = os.getgroups(), os.getegid()
    try:
        os.setgroups(groups)
        os.setegid(uid)
        os.seteuid(uid)
        raw = daemon.raw(hello=False)
    finally:
        os.seteuid(0)
        os.setgroups(ours[0])
        os.setegid(ours[1])
    if hello:
        assert raw.call(hello={}).HasField("welcome")
    return raw


def mounted(script, folder):
    """A wrapper that gives the daemon its own view of `folder`, which `script` calls $0."""
    wrapper = [
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        f'{script} && exec "$@"',
        folder,
    ]
    if subprocess.run([*wrapper, "true"], capture_output=True, check=False).returncode:
        pytest.skip("this user cannot mount in a namespace")
    return wrapper

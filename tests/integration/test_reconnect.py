"""Clients that have asked for it get their models and regions back after the daemon restarts."""

import asyncio
import gc
import signal
import subprocess

import numpy as np
import pytest
from serving import assert_runs, frozen_worker, matrix, transposer

import armcld
import armcld.aio
import harness


def restart(daemon):
    daemon.stop(signal.SIGKILL)
    daemon.start()


def test_only_runs_in_flight_fail(start_daemon):
    daemon = start_daemon()
    with daemon.connect(reconnect=True, priority="low") as client:
        dropped, model = client.prepare(transposer(3, 2)), client.prepare(transposer(600, 700))
        given, made = (client.shared_array(shape, np.uint8) for shape in ((600, 700), (700, 600)))
        with frozen_worker(daemon):
            run = model.submit(given, out=made)
            daemon.stop(signal.SIGKILL)
        for call in (run.result, client.status, lambda: model.run(given)):
            with pytest.raises(armcld.ConnectError):
                call()
        daemon.start()
        for seed in range(2):
            given[...] = matrix(600, 700, seed)
            model.run(given, out=made)
            np.testing.assert_array_equal(made, given.T)
            (own,) = client.status()["clients"]
            assert (own["priority"], own["region_bytes"]) == ("low", 2 * given.size)
            restart(daemon)
        for _ in range(3):
            assert_runs(model)
        # Its handle was the one that the other model has now.
        del dropped
        gc.collect()
        client.status()
        assert_runs(model)
    with pytest.raises(armcld.ConnectError):
        client.status()


def test_a_client_does_not_reconnect_unasked(start_daemon):
    daemon = start_daemon()
    with daemon.connect() as client:
        model = client.prepare(transposer())
        restart(daemon)
        with pytest.raises(armcld.ConnectError):
            model.run(matrix())


def test_asyncio(start_daemon):
    async def main():
        async with await armcld.aio.connect(daemon.socket, reconnect=True) as client:
            model = await client.prepare(transposer())
            given = await client.shared_array(matrix().shape, np.uint8)
            given[...] = matrix()
            restart(daemon)
            for outputs in await asyncio.gather(model.run(given), model.run(given)):
                np.testing.assert_array_equal(outputs[0], given.T)
            restart(daemon)
            assert [position async for position, _ in model.stream([given])] == [0]
            assert (await client.status())["graphs"] == 1

    daemon = start_daemon()
    asyncio.run(main())


def test_c(start_daemon):
    """The scenario says when it wants the daemon to stop or start, and waits for that."""
    daemon = start_daemon()
    command = [harness.BUILD / "tests/integration/c_api", "reconnect", str(daemon.pid)]
    env = harness.environment({"ARMCLD_SOCKET": daemon.socket})
    with subprocess.Popen(
        command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as program:
        for line in program.stdout:
            daemon.start() if line == b"start\n" else daemon.stop(signal.SIGKILL)
            program.stdin.write(b"\n")
    assert program.returncode == 0

"""The Python package's asyncio client."""

import asyncio
import gc
import os
import signal

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import armcld
import armcld.aio
from harness.samples import mirror_graph, ramp, relu_model


def run(daemon, test):
    async def main():
        async with await armcld.aio.connect(daemon.socket) as client:
            await test(client)

    asyncio.run(main())


def test_both_clients_offer_the_same_calls():
    def public(kind):
        return {name for name in vars(kind) if not name.startswith("_")}

    assert public(armcld.aio.Client) == public(armcld.Client)
    assert public(armcld.aio.Model) == public(armcld.Model) - {"submit"}


@pytest.mark.parametrize("shape", [(3, 5), (1100, 1024)])
def test_tasks_share_a_client(daemon, shape):
    async def test(client):
        async with await client.prepare(mirror_graph(shape)) as model:
            results = await asyncio.gather(*(model.run(ramp(shape, start=n)) for n in range(8)))
        for n, outputs in enumerate(results):
            assert_array_equal(outputs[0], ramp(shape, start=n)[::-1])

    run(daemon, test)


def test_a_cancelled_shared_array_is_released_once(daemon):
    async def test(client):
        async def own():
            return (await client.status())["clients"][-1]

        task = asyncio.ensure_future(client.shared_array(4096, np.uint8))
        await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])
        del task
        while (await own())["region_bytes"]:
            gc.collect()
        gc.collect()
        await own()
        assert (await own())["errors"] == 0

    run(daemon, test)


def test_the_other_calls(daemon):
    async def test(client):
        assert (await client.status())["pid"] == daemon.pid
        assert (await client.validate(relu_model((2,)))).outputs[0].shape == (2,)
        with pytest.raises(armcld.InvalidError):
            await client.load_model(b"not a model at all")
        pair = await client.shared_array((2, 2), np.float32)
        pair[0] = -1, 1
        await (await client.load_model(relu_model((2,)))).run(pair[0], out=pair[1])
        assert pair[1].tolist() == [0, 1]
        result = await client.run_operator(
            "relu", {"input": pair}, {"output": armcld.Tensor("F32")}
        )
        assert result["output"].tolist() == [[0, 1], [0, 1]]

    run(daemon, test)


def test_a_stream_gives_results_while_it_waits_for_inputs(daemon):
    async def test(client):
        model = await client.prepare(mirror_graph((3, 5)))
        answered = asyncio.Queue()

        async def frames():
            for n in range(5):
                yield ramp((3, 5), start=n)
                assert await answered.get() == n

        async for n, outputs in model.stream(frames()):
            assert_array_equal(outputs[0], ramp((3, 5), start=n)[::-1])
            answered.put_nowait(n)
        assert n == 4
        assert sorted([n async for n, _ in model.stream([ramp((3, 5))] * 9)]) == list(range(9))

    run(daemon, test)


def test_a_cancelled_task_and_a_lost_daemon(start_daemon):
    daemon = start_daemon()

    async def test(client):
        model = await client.prepare(mirror_graph((3, 5)))
        os.kill(daemon.pid, signal.SIGSTOP)
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(model.run(ramp((3, 5))), 0.02)
        os.kill(daemon.pid, signal.SIGCONT)
        assert_array_equal((await model.run(ramp((3, 5))))[0], ramp((3, 5))[::-1])

        os.kill(daemon.pid, signal.SIGSTOP)
        task = asyncio.create_task(model.run(ramp((3, 5))))
        await asyncio.sleep(0)
        daemon.stop(signal.SIGKILL)
        with pytest.raises(armcld.ConnectError):
            await task

    run(daemon, test)

"""What befalls a Python client from outside: exceptions from signal handlers, and forks."""

import asyncio
import inspect
import itertools
import os
import signal
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from serving import frozen, wait_until

import armcld
import armcld.aio
import harness
from harness.samples import mirror_graph, ramp

PACKAGE = str(Path(armcld.__file__).parent)
SHAPE = (64, 48)


def check_run(model, start):
    array = ramp(model.inputs[0].shape, start=start)
    assert_array_equal(model.run(array)[0], array[::-1])


def interrupt(action, step, kind):
    """Raises where Python would run a signal handler: as a function begins, or after a builtin."""
    steps = itertools.count()

    def profile(frame, event, _):
        code = frame.f_code
        begins = event == "call" and not code.co_flags & inspect.CO_GENERATOR
        is_ours = code.co_filename.startswith(PACKAGE)
        if is_ours and (begins or event == "c_return") and next(steps) == step:
            raise kind

    try:
        sys.setprofile(profile)
        action()
    except kind:
        return True
    finally:
        sys.setprofile(None)
    assert next(steps) <= step, "the exception was swallowed"
    return False


ACTIONS = {
    "run": lambda client, model, array: model.run(array),
    "submit": lambda client, model, array: model.submit(array).result(),
    "stream": lambda client, model, array: list(model.stream([array] * 2)),
    "shared_array": lambda client, model, array: client.shared_array(8, np.uint8),
}


@pytest.mark.parametrize(
    ("action", "shape", "inline", "kind"),
    [
        *((action, SHAPE, False, KeyboardInterrupt) for action in ACTIONS),
        ("run", (300, 256), True, KeyboardInterrupt),
        ("run", SHAPE, False, TimeoutError),
    ],
)
def test_an_interrupted_client_works_or_says_why_not(daemon, action, shape, inline, kind):
    survived = 0
    client = None
    for step in itertools.count():
        if client is None:
            client = daemon.connect(inline=inline)
            model = client.prepare(mirror_graph(shape))
            for _ in range(3):
                check_run(model, 0)
        earlier = model.submit(ramp(shape, start=-1))
        arguments = client, model, ramp(shape, start=step)
        if not interrupt(lambda given=arguments: ACTIONS[action](*given), step, kind):
            break
        try:
            assert_array_equal(earlier.result()[0], ramp(shape, start=-1)[::-1])
            check_run(model, step + 1)
            survived += 1
        except armcld.ConnectError as error:
            assert "KeyboardInterrupt" in error.message
            model.close()
            client.close()
            client = None
    client.close()
    assert survived > 10


def test_ctrl_c_during_a_wait_leaves_the_client_and_its_other_threads_working(daemon, client):
    model = client.prepare(mirror_graph(SHAPE))
    with ThreadPoolExecutor(1) as pool:

        def press():
            wait_until(lambda: client._waiter._reader)
            other = pool.submit(check_run, model, 1)
            wait_until(lambda: client._waiter._sleepers)
            others.append(other)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)

        others = []
        before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
        with frozen(daemon.pid):
            threading.Thread(target=press).start()
            with pytest.raises(KeyboardInterrupt):
                model.run(ramp(SHAPE))
        signal.signal(signal.SIGUSR1, before)
        others[0].result(harness.TIMEOUT)
    check_run(model, 2)


def in_a_child(action):
    if not (pid := os.fork()):
        try:
            signal.alarm(int(harness.TIMEOUT))
            action()
            os._exit(0)
        except BaseException:
            traceback.print_exc()
        os._exit(1)
    assert os.waitpid(pid, 0)[1] == 0


def test_a_child_is_refused_and_does_not_hurt_its_parent(daemon, client):
    model = client.prepare(mirror_graph(SHAPE))
    for _ in range(3):
        check_run(model, 0)
    stream = model.stream(itertools.repeat(ramp(SHAPE)), window=2)
    next(stream)

    def child():
        for call in (
            lambda: model.run(ramp(SHAPE, start=9)),
            lambda: model.submit(ramp(SHAPE, start=9)),
            lambda: client.shared_array(8, np.uint8),
            lambda: list(stream),
            client.status,
            pending.result,
        ):
            with pytest.raises(armcld.ConnectError, match="fork"):
                call()
        pending.cancel()
        model.close()
        client.close()

    with frozen(daemon.pid):
        pending = model.submit(ramp(SHAPE, start=1))
        in_a_child(child)
    assert_array_equal(pending.result()[0], ramp(SHAPE, start=1)[::-1])
    assert_array_equal(next(stream)[1][0], ramp(SHAPE)[::-1])
    stream.close()
    check_run(model, 2)


def test_a_child_connects_by_itself_though_another_thread_held_the_lock(daemon, client):
    def child():
        with pytest.raises(armcld.ConnectError, match="fork"):
            client.status()
        with daemon.connect() as own:
            check_run(own.prepare(mirror_graph(SHAPE)), 0)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(client._waiter.lock.acquire).result()
        try:
            in_a_child(child)
        finally:
            pool.submit(client._waiter.lock.release).result()


def test_a_child_leaves_the_parents_event_loop_alone(daemon):
    async def main():
        async with await armcld.aio.connect(daemon.socket) as client:

            def child():
                with pytest.raises(armcld.ConnectError, match="fork"):
                    client.status().send(None)
                with suppress(StopIteration):
                    client.close().send(None)

            in_a_child(child)
            assert (await asyncio.wait_for(client.status(), harness.TIMEOUT))["pid"] == daemon.pid

    asyncio.run(main())

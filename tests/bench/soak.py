"""Runs a daemon hard, checks every result, and fails if anything leaks, hangs or is lost.

python3 tests/bench/soak.py [--device SELECTOR] [--scale FRACTION] [PART...]
"""

import argparse
import contextlib
import os
import random
import signal
import statistics
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "client/python"), str(ROOT / "tests")]

import numpy as np
from neighbours import mix
from streams import streams

import armcld
import harness
from harness.processes import daemon_pids, resident_bytes
from harness.samples import mirror_graph, ramp

PRIORITIES = ("high", "normal", "low")
SHAPES = ((3, 4), (17, 64), (64, 256), (200, 256))
# Allocators keep some of what was freed. A leak of 100 bytes a run would still show.
MEMORY_SLACK = 8 << 20


def check(model, seed, **options):
    given = ramp(model.inputs[0].shape, start=seed)
    assert np.array_equal(model.run(given, **options)[0], given[::-1]), "a result is wrong"


def crowd(daemon, scale):
    clients, runs = 256, max(round(100 * scale), 2)
    everybody = threading.Barrier(clients, timeout=harness.TIMEOUT)

    def one(number):
        with daemon.connect() as client:
            model = client.prepare(mirror_graph(SHAPES[number % len(SHAPES)]))
            everybody.wait()
            for run in range(runs):
                check(model, number * runs + run, priority=PRIORITIES[number % 3])

    with ThreadPoolExecutor(clients) as threads:
        list(threads.map(one, range(clients)))
    print(f"{clients} clients at once made {clients * runs} runs, all right")


def kill_clients(daemon, count, rng):
    """Each is somewhere between connecting and its later runs when it dies."""
    for _ in range(0, count, 4):
        pids = []
        for shape in SHAPES:
            if not (pid := os.fork()):
                try:
                    model = daemon.connect().prepare(mirror_graph(shape))
                    for _ in model.stream(iter(lambda shape=shape: [ramp(shape)], None)):
                        pass
                finally:
                    os._exit(1)
            pids.append(pid)
        for pid in rng.sample(pids, len(pids)):
            time.sleep(rng.expovariate(1 / 0.006))
            os.kill(pid, signal.SIGKILL)
        for pid in pids:
            assert os.WIFSIGNALED(os.waitpid(pid, 0)[1]), "a client failed by itself"


def holdings(client):
    """Once every other client has gone and the daemon has tidied up."""
    give_up = time.monotonic() + 60
    while (status := client.status())["connections"] > 1 or status["graphs"]:
        assert time.monotonic() < give_up, f"the daemon still holds something: {status}"
        time.sleep(0.02)
    time.sleep(2.5)
    status = client.status()
    pids = daemon_pids(status)
    return {
        "server's bytes": resident_bytes(pids[0]),
        "worker's bytes": resident_bytes(pids[1]),
        "descriptors": sum(len(list(Path(f"/proc/{pid}/fd").iterdir())) for pid in pids),
        "OpenCL objects": status["device"]["opencl_objects"],
        "device bytes": status["device"]["used_bytes"],
        "worker restarts": status["device"]["worker_restarts"],
    }


def flat(daemon, scale):
    def load(runs, victims):
        for shape in SHAPES:
            with daemon.connect() as client, client.prepare(mirror_graph(shape)) as model:
                for run in range(runs // len(SHAPES)):
                    check(model, run)
        kill_clients(daemon, victims, rng)

    rng, runs, victims = random.Random(0), round(100_000 * scale), round(5000 * scale)
    with daemon.connect() as watcher:
        load(max(runs // 20, 8), max(victims // 20, 8))
        samples = [holdings(watcher)]
        for _ in range(2):
            load(runs // 2, victims // 2)
            samples.append(holdings(watcher))
    print(f"before, halfway through and after {runs} runs and {victims} killed clients:")
    before, _, after = samples
    for name in before:
        print(f"  {name:18}", *(f"{sample[name]:12}" for sample in samples))
    growth = sum(
        after.pop(name) - before.pop(name) for name in ("server's bytes", "worker's bytes")
    )
    assert after == before
    assert growth < MEMORY_SLACK or sanitized(daemon), f"memory grew by {growth} bytes"


def sanitized(daemon):
    """A sanitizer holds freed memory back on purpose."""
    program = Path(f"/proc/{daemon.pid}/exe").read_bytes()
    return b"__asan_init" in program or b"__tsan_init" in program


def kills(daemon, scale):
    rng, count, done = random.Random(0), max(round(100 * scale), 2), threading.Event()
    right, lost, recoveries = [0] * len(SHAPES), [0] * len(SHAPES), []

    def one(number):
        with daemon.connect() as client, client.prepare(mirror_graph(SHAPES[number])) as model:
            while not done.is_set():
                try:
                    check(model, right[number], priority=PRIORITIES[number % 3])
                    right[number] += 1
                except armcld.DeviceLostError:
                    lost[number] += 1

    def wait_for_a_result_each():
        # The next may still come from the worker that is being killed.
        seen, give_up = list(right), time.monotonic() + harness.TIMEOUT
        while any(now < then + 2 for now, then in zip(right, seen, strict=True)):
            for future in futures:
                assert not future.done(), future.result()
            assert time.monotonic() < give_up, "a client hangs"
            time.sleep(0.001)

    with ThreadPoolExecutor(len(SHAPES)) as threads, daemon.connect() as watcher:
        futures = [threads.submit(one, number) for number in range(len(SHAPES))]
        try:
            wait_for_a_result_each()
            for _ in range(count):
                time.sleep(rng.uniform(0, 0.05))
                worker, begun = watcher.status()["device"]["worker_pid"], time.monotonic()
                os.kill(worker, signal.SIGKILL)
                wait_for_a_result_each()
                recoveries.append((time.monotonic() - begun) * 1e3)
        finally:
            done.set()
        for future in futures:
            future.result()
        assert watcher.status()["device"]["worker_restarts"] == count
    print(
        f"{count} worker kills: {sum(right)} right results, {sum(lost)} runs lost, no connection "
        f"lost; every client served again after {statistics.median(recoveries):.0f} ms (median), "
        f"{max(recoveries):.0f} ms at most"
    )


def heavy(daemon, scale):
    """Ten minutes of the sharing benchmark's mix, on a daemon with small quotas."""

    def start(*arguments, env):
        return stack.enter_context(harness.Daemon(*arguments, device=daemon.device, env=env))

    with contextlib.ExitStack() as stack:
        for label, *values in mix(start, 600 * scale):
            print(label, *(f"{value:.0f}" for value in values if value))


def cameras(daemon, scale):
    streams(daemon.device, 300 * scale)


PARTS = {part.__name__: part for part in (crowd, flat, kills, heavy, cameras)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--device", default=harness.settings.DEVICE, help="as for armcld")
    parser.add_argument("--scale", type=float, default=1, help="a fraction of the full counts")
    options = parser.parse_args()
    for name in options.parts or PARTS:
        with harness.Daemon(device=options.device) as daemon:
            with daemon.connect() as client:
                print(f"{name}, on {harness.daemon.wait_for_device(client)['device']['name']}")
            PARTS[name](daemon, options.scale)


if __name__ == "__main__":
    main()

"""Measures what clients gain and lose by sharing one daemon.

python3 tests/bench/sharing.py [--device SELECTOR] [--seconds S] [priority] [mix] [slicing] [eight]
"""

import argparse
import contextlib
import itertools
import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "client/python"), str(ROOT / "tests")]

import numpy as np
from neighbours import MOBILENET, bench_command, mix

import armcld
import harness
import harness.samples
from harness.layer import layer
from harness.processes import daemon_pids, proportional_bytes
from harness.settings import SHARED

DEEPLAB = SHARED / "models/deeplabv3_mnv2_0.5_513_uint8/model.tflite"
# Longer than the daemon takes to free what preparing needed.
SETTLE_S = 2.5


@contextlib.contextmanager
def saturating(daemons, model, *flags):
    """One client process for each entry of `daemons`, running without a pause."""
    commands = [bench_command(daemon, model, "--runs", 10**6, *flags) for daemon in daemons]
    processes = [subprocess.Popen(command) for command in commands]
    try:
        for daemon, process in zip(daemons, processes, strict=True):
            with daemon.connect() as client:
                while runs_of(client.status(), [process]) < 3:
                    assert process.poll() is None, "a client failed"
                    time.sleep(0.05)
        yield processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def runs_of(status, processes):
    pids = {process.pid for process in processes}
    return sum(client["runs"] for client in status["clients"] if client["pid"] in pids)


def priority(start, seconds):
    daemon = start()
    flags = ("--priority", "high", "--rate", 30, "--runs", round(30 * seconds))
    camera = bench_command(daemon, MOBILENET, *flags)
    with daemon.connect() as client, client.load_model(MOBILENET), client.load_model(DEEPLAB):
        alone = json.loads(subprocess.check_output(camera))
        busy = json.loads(subprocess.check_output(bench_command(daemon, MOBILENET, "--runs", 600)))
        with saturating([daemon] * 3, DEEPLAB, "--priority", "low") as others:
            before = runs_of(client.status(), others)
            beside = json.loads(subprocess.check_output(camera))
            served = runs_of(client.status(), others) - before
    for key in ("p50_us", "p99_us"):
        yield (
            f"MobileNetV2, high, 30 Hz: {key} beside 3 low DeepLab / alone",
            beside[key],
            alone[key],
        )
    # A machine that idles between runs is slow to wake, which flatters the rows above.
    yield "  p99_us beside them / alone and without pauses", beside["p99_us"], busy["p99_us"]
    yield "  DeepLab runs a second meanwhile", served / seconds, None


def product_chain(count, side=2048):
    """Much work for few bytes moved."""
    values = np.random.default_rng(0).integers(0, 256, (side, side), np.uint8)
    weights = armcld.Tensor("QASYMM8", data=values, scale=3e-4, zero_point=128)
    tensors = [
        armcld.Tensor("QASYMM8", (side, side), scale=1, zero_point=128) for _ in range(count + 1)
    ]
    graph = armcld.Graph(tensors[:1], tensors[-1:])
    for given, made in itertools.pairwise(tensors):
        graph.add("gemm_lowp", {"a": given, "b": weights}, {"output": made})
    return graph


def slicing(start, seconds):
    """On the test layer's false clock all work seems short, so that daemon never slices."""

    def runner(daemon, yields):
        client = stack.enter_context(daemon.connect())
        is_cpu = harness.daemon.wait_for_device(client)["device"]["type"] == "cpu"
        model = client.prepare(product_chain(1 if is_cpu else 300))
        tiny = client.prepare(harness.samples.mirror_graph([1]))
        given, made = (client.shared_array(model.inputs[0].shape, np.uint8) for _ in range(2))

        def run_us():
            if yields:
                tiny.run(harness.samples.ramp([1]), priority="high")
            begun = time.perf_counter()
            model.run(given, out=[made], priority="low")
            return (time.perf_counter() - begun) * 1e6

        return run_us

    with contextlib.ExitStack() as stack:
        runners = [
            runner(start(env=layer(false_clock=1)), yields=False),
            runner(start(env=layer()), yields=False),
            runner(start(env=layer()), yields=True),
        ]
        rounds, end = [], time.monotonic() + seconds
        while len(rounds) < 12 or time.monotonic() < end:
            rounds.append([run_us() for run_us in runners])
    whole, sliced, yielding = map(statistics.median, zip(*rounds[4:], strict=True))
    yield "A long run alone: us in slices / in one piece", sliced, whole
    yield "  in the short slices that yield to high / in one piece", yielding, whole


def eight(start, seconds):
    def measure(daemons):
        with saturating(daemons, MOBILENET) as processes, contextlib.ExitStack() as stack:
            clients = [stack.enter_context(daemon.connect()) for daemon in set(daemons)]
            time.sleep(SETTLE_S)
            begun, before = time.monotonic(), sum(client.status()["runs"] for client in clients)
            time.sleep(seconds / 2)
            statuses = [client.status() for client in clients]
            rate = (sum(status["runs"] for status in statuses) - before) / (
                time.monotonic() - begun
            )
            pids = [process.pid for process in processes]
            pids += [pid for status in statuses for pid in daemon_pids(status)]
            memory = sum(map(proportional_bytes, pids))
            # A CPU device's buffers are part of the worker's memory already.
            devices = [status["device"] for status in statuses]
            memory += sum(device["used_bytes"] for device in devices if device["type"] != "cpu")
        for daemon in set(daemons):
            daemon.stop()
        return memory / 2**20, rate

    shared, private = measure([start()] * 8), measure([start() for _ in range(8)])
    yield "8 MobileNetV2 clients: MiB with one daemon / with one each", shared[0], private[0]
    yield (
        "8 MobileNetV2 clients: runs a second with one daemon / with one each",
        shared[1],
        private[1],
    )


PARTS = {part.__name__: part for part in (priority, mix, slicing, eight)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--device", default=harness.settings.DEVICE, help="as for armcld")
    parser.add_argument("--seconds", type=float, default=20, help="of each measurement")
    options = parser.parse_args()
    with harness.Daemon(device=options.device) as daemon, daemon.connect() as client:
        print(harness.daemon.wait_for_device(client)["device"]["name"])
    for name in options.parts or PARTS:
        with contextlib.ExitStack() as stack:

            def start(*arguments, stack=stack, env=None):
                return stack.enter_context(
                    harness.Daemon(*arguments, device=options.device, env=env)
                )

            for label, value, base in PARTS[name](start, options.seconds):
                compared = f"{base:11.1f}{value / base:7.2f}" if base else ""
                print(f"{label:70}{value:11.1f}{compared}", flush=True)


if __name__ == "__main__":
    main()

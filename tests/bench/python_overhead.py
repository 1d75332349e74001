#!/usr/bin/env python3
"""Usage: tests/bench/python_overhead.py [MODEL]

How much longer a run takes from Python than from C (armclctl bench), on one daemon, in alternating
rounds. The default model takes a 224x224x3 image and returns 1,000 bytes, as a classifier does, but
computes next to nothing, so that the device's own scatter does not hide the difference.
"""

import asyncio
import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
sys.path.insert(0, str(Path(__file__).parents[2] / "client/python"))

import numpy as np

import armcld.aio
import harness
from harness.tflite_writer import Model, ints

ROUNDS = 7
RUNS = 300


def write_light_model(path):
    model = Model()
    image = model.input([1, 224, 224, 3], np.uint8, scale=1.0)
    corner = model.output([1, 10, 100, 1], np.uint8, scale=1.0)
    bounds = [ints([0, 0, 0, 0]), ints([1, 10, 100, 1]), ints([1, 1, 1, 1])]
    model.operator("STRIDED_SLICE", [image, *bounds], [corner], begin_mask=0)
    path.write_bytes(model.serialize())
    return path


def from_c(daemon, path):
    program = harness.BUILD / "client/armclctl"
    command = [program, "--socket", daemon.socket, "bench", path, "--runs", str(RUNS), "--json"]
    return json.loads(subprocess.check_output(command))["p50_us"]


def from_python(daemon, path, shared):
    with daemon.connect() as client:
        model = client.load_model(path)
        make = client.shared_array if shared else np.ones
        inputs = [make(tensor.shape, tensor.storage) for tensor in model.inputs]
        out = [make(tensor.shape, tensor.storage) for tensor in model.outputs] if shared else None
        ends = []
        for _ in range(RUNS):
            model.run(*inputs, out=out)
            ends.append(time.perf_counter())
    return np.median(np.diff(ends)) * 1e6


async def from_asyncio(daemon, path):
    async with await armcld.aio.connect(daemon.socket) as client:
        model = await client.load_model(path)
        inputs = [np.ones(tensor.shape, tensor.storage) for tensor in model.inputs]
        ends = []
        for _ in range(RUNS):
            await model.run(*inputs)
            ends.append(time.perf_counter())
    return np.median(np.diff(ends)) * 1e6


def main():
    with harness.Daemon() as daemon:
        path = sys.argv[1] if sys.argv[1:] else write_light_model(daemon.folder / "light.tflite")
        ways = {
            "C": lambda: from_c(daemon, path),
            "Python, shared arrays": lambda: from_python(daemon, path, shared=True),
            "Python, ordinary arrays": lambda: from_python(daemon, path, shared=False),
            "asyncio, ordinary arrays": lambda: asyncio.run(from_asyncio(daemon, path)),
        }
        rounds = [{name: measure() for name, measure in ways.items()} for _ in range(ROUNDS)]
    print(f"device: {harness.device_status()['device']['name']}")
    for name in ways:
        latency = statistics.median(times[name] for times in rounds)
        extra = statistics.median(times[name] - times["C"] for times in rounds)
        print(f"{name:26} p50 {latency:8.0f} µs {extra:+6.0f} µs")


if __name__ == "__main__":
    main()

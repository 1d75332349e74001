"""A camera beside three users who load, run, cancel and abandon heavy graphs. It needs root."""

import contextlib
import json
import multiprocessing
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

import armcld
from harness import heavy
from harness.processes import daemon_pids
from harness.settings import BUILD, SHARED

MOBILENET = SHARED / "models/mobilenet_v2_1.0_224_uint8/model.tflite"
USERS = {61001: "normal", 61002: "low", 61003: "low"}
# The three users' quotas and the camera's needs come to less than 1 GiB.
QUOTAS_MIB = {"device_bytes": 160, "region_bytes": 80, "source_bytes": 48, "unread_bytes": 32}


def bench_command(daemon, model, *flags):
    command = [BUILD / "client/armclctl", "bench", "--socket", daemon.socket, "--json", model]
    return [*command, *map(str, flags)]


def misbehave(client, rng, make):
    graph, arrays = make(rng)
    if rng.integers(6) == 0:  # the connection closes in the middle of the load
        client.timeout = rng.uniform(0, 0.05)
    model = client.prepare(graph)
    inputs = [client.shared_array(array.shape, array.dtype) for array in arrays]
    outputs = [client.shared_array(tensor.shape, tensor.storage) for tensor in model.outputs]
    model.submit(*inputs, out=outputs).result(2)  # on zeros, which cost least
    for shared, array in zip(inputs, arrays, strict=True):
        shared[...] = array
    runs = [model.submit(*inputs, out=outputs) for _ in range(rng.integers(1, 6))]
    runs[0].result(rng.uniform(0, 3))
    for run in runs[1:]:
        if rng.integers(3) == 0:
            run.cancel()
    runs[-1].result(rng.uniform(0, 1))


def neighbour(daemon, uid, seed, rounds):
    os.sched_setscheduler(
        0, os.SCHED_IDLE, os.sched_param(0)
    )  # on a board with few cores, the client itself would be the hindrance
    rng = np.random.default_rng([seed, uid])
    while True:
        for make in rng.permutation(heavy.GRAPHS):
            os.seteuid(uid)
            client = daemon.connect(priority=USERS[uid])
            os.seteuid(0)
            with client:
                try:
                    misbehave(client, rng, make)
                except armcld.Error as error:
                    if error.code not in ("timeout", "cancelled", "limit"):
                        raise
            rounds.value += 1


@contextlib.contextmanager
def neighbours(daemon, seed):
    """Gives a function that counts the graphs so far."""
    os.chmod(Path(daemon.socket).parent, 0o755)
    os.chmod(daemon.socket, 0o666)
    context = multiprocessing.get_context("fork")
    counts = [context.Value("i", lock=False) for _ in USERS]
    processes = [
        context.Process(target=neighbour, args=(daemon, uid, seed, count))
        for uid, count in zip(USERS, counts, strict=True)
    ]
    for process in processes:
        process.start()
    try:
        yield lambda: sum(count.value for count in counts)
        assert all(process.is_alive() for process in processes), "a neighbour failed"
    finally:
        for process in processes:
            process.kill()
            process.join()


def resident_mib(pids):
    fields = (re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text()) for pid in pids)
    return sum(int(field[1]) for field in fields) / 1024


def watch_memory(client, camera):
    """The peaks, in MiB, of what the two processes hold and of what their clients are charged."""
    held = charged = 0
    while camera.poll() is None:
        status = client.status()
        device = status["device"]
        apart = device["used_bytes"] / 2**20 if device["type"] != "cpu" else 0
        held = max(held, resident_mib(daemon_pids(status)) + apart)
        charges = (one["device_bytes"] + one["region_bytes"] for one in status["clients"])
        charged = max(charged, sum(charges) / 2**20)
        time.sleep(0.1)
    return held, charged


def mix(start, seconds, seed=0):
    """Fails if the camera loses a run, or the worker restarts."""
    with tempfile.NamedTemporaryFile("w") as settings:
        quotas = (f"{name}_per_user = {mib}M" for name, mib in QUOTAS_MIB.items())
        print("[limits]", *quotas, sep="\n", file=settings, flush=True)
        daemon = start("--config", settings.name, env={"POCL_MEMORY_LIMIT": 1})

    def camera(*flags):
        return bench_command(daemon, MOBILENET, "--priority", "high", *flags)

    with daemon.connect() as client, client.load_model(MOBILENET):
        paced = json.loads(
            subprocess.check_output(camera("--rate", 30, "--runs", round(30 * min(seconds, 20))))
        )
        unpaced = json.loads(subprocess.check_output(camera("--runs", 600)))
        # So few runs seldom meet the machine's own disturbances. These last as long as the paced.
        many = round(min(seconds, 20) * unpaced["throughput_per_s"])
        lasting = json.loads(subprocess.check_output(camera("--runs", many)))
        idle = resident_mib(daemon_pids(client.status()))
        with neighbours(daemon, seed) as count_graphs:
            process = subprocess.Popen(
                camera("--rate", 30, "--runs", round(30 * seconds)), stdout=subprocess.PIPE
            )
            held, charged = watch_memory(client, process)
            assert process.returncode == 0, "the camera lost a run"
            beside, graphs = json.load(process.stdout), count_graphs()
        assert client.status()["device"]["worker_restarts"] == 0, daemon.log()
    for key in ("p50_us", "p99_us"):
        yield f"MobileNetV2, high, 30 Hz: {key} beside heavy users / alone", beside[key], paced[key]
    yield "  p99_us beside them / alone and without pauses", beside["p99_us"], unpaced["p99_us"]
    yield f"  the same, with {many} runs alone instead of 600", beside["p99_us"], lasting["p99_us"]
    yield "  its slowest run, in us", beside["max_us"], None
    yield "  their graphs meanwhile", graphs, None
    yield "  peak MiB of the two processes / of all charges", held, charged
    yield "  MiB of the two processes with the camera alone", idle, None

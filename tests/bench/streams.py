"""Eight cameras on a detector and a classifier, through an update of both and a worker kill."""

import multiprocessing
import os
import signal
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

import armcld
import harness
from harness.processes import daemon_pids, resident_bytes

FILES = {
    "ssd": harness.SHARED / "models/ssd_mobilenet_v1_300_uint8/model.tflite",
    "kinds": harness.SHARED / "models/mobilenet_v2_1.0_224_int8/model.tflite",
}
STREAMS, WIDTH, HEIGHT, OBJECTS = 8, 1920, 1080, 6
MEMORY_SLACK = 8 << 20


def camera(daemon, number, period, frames, ready, results):
    """Frames that wait are taken late, as from a camera with enough buffers."""
    client = daemon.connect()
    options = {"classifier": "@kinds", "max_classified": OBJECTS, "score_threshold": 0}
    detector = client.load_detector("@ssd", WIDTH, HEIGHT, "nv12", **options)
    frame = client.shared_array((HEIGHT * 3 // 2, WIDTH), np.uint8)
    blocks = np.random.default_rng(number).integers(0, 256, (HEIGHT * 3 // 120, WIDTH // 60))
    frame[:] = np.kron(blocks, np.ones((60, 60)))
    expected = detector.detect(frame)
    assert len(expected) >= OBJECTS
    ready.wait()
    start, delays = time.monotonic() + period * number / STREAMS, []
    for due in start + period * np.arange(frames):
        time.sleep(max(due - time.monotonic(), 0))
        try:
            assert detector.detect(frame) == expected, "a result is wrong"
            delays.append(time.monotonic() - due)
        except armcld.DeviceLostError:
            pass
    results.put(delays)
    ready.wait()


def held_bytes(status):
    device = status["device"]
    apart = device["used_bytes"] if device["type"] != "cpu" else 0
    return sum(map(resident_bytes, daemon_pids(status))) + apart


def disturb(daemon, client, folder, seconds):
    """What the daemon holds in the second half of each third: before, between and after."""

    def update():
        # Other names for inner tensors make another model with the same results.
        for name, path in FILES.items():
            (folder / name).write_bytes(path.read_bytes().replace(b"depthwise", b"DEPTHWISE"))
        daemon.process.send_signal(signal.SIGHUP)

    def kill():
        for model in client.status()["models"]:
            assert (model["version"], model["outdated_graphs"]) == (2, 0), daemon.log()
        os.kill(client.status()["device"]["worker_pid"], signal.SIGKILL)

    for label, event in (("at first", update), ("updated", kill), ("restarted", lambda: None)):
        samples = []
        for _ in range(2):
            time.sleep(seconds / 6)
            samples.append(held_bytes(client.status()))
        event()
        yield label, samples


def streams(device, seconds):
    """Fails if a stream loses more than the frame that the kill met, or memory grows."""
    context = multiprocessing.get_context("fork")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for model, path in FILES.items():
            (folder / model).write_bytes(path.read_bytes())
        lines = ["[models]", *(f"{model} = {folder / model}" for model in FILES)]
        (folder / "armcld.conf").write_text("\n".join(lines))
        with (
            harness.Daemon("--config", folder / "armcld.conf", device=device) as daemon,
            daemon.connect() as client,
        ):
            rate = 1 if harness.daemon.wait_for_device(client)["device"]["type"] == "cpu" else 30
            frames = round(rate * seconds)
            ready, results = context.Barrier(STREAMS + 1, timeout=harness.TIMEOUT), context.Queue()
            for number in range(STREAMS):
                arguments = daemon, number, 1 / rate, frames, ready, results
                context.Process(target=camera, args=arguments, daemon=True).start()
            ready.wait()
            memory = dict(disturb(daemon, client, folder, seconds))
            delays = [results.get(timeout=60) for _ in range(STREAMS)]
            ready.wait()
            assert client.status()["device"]["worker_restarts"] == 1, daemon.log()
    every = sorted(1e3 * delay for own in delays for delay in own)
    lost, late = STREAMS * frames - len(every), sum(ms > 1e3 / rate for ms in every)
    print(
        f"{STREAMS} streams at {rate} Hz: {len(every)} right frames, {lost} lost, {late} later than"
        f" the next; from frame to objects {statistics.median(every):.2f} ms (median),"
        f" {every[len(every) * 99 // 100]:.2f} (p99), {every[-1]:.0f} at most"
    )
    for label, samples in memory.items():
        print(f"  MiB {label:10}", *(f"{sample / 2**20:8.1f}" for sample in samples))
    assert all(len(own) >= frames - 1 for own in delays), "a frame was lost"
    assert all(later < earlier + MEMORY_SLACK for earlier, later in memory.values()), "memory grew"

"""Cameras that have neighbours. The daemon is in slow motion, so that runs are brief anywhere."""

import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from serving import assert_serves, wait_until

import harness
from harness.layer import layer, slow_motion
from harness.samples import mirror_graph, ramp

PERIOD_S = 0.1
# The larger is too large to be mapped.
SIZES = [1000, 100000]


class Camera:
    def __init__(self, daemon, folder, size):
        self.client, self.neighbour = daemon.connect(priority="high"), daemon.connect()
        self.model = self.client.prepare(mirror_graph([size]))
        self.given, self.made = (self.client.shared_array([size], np.int32) for _ in range(2))
        self.calls, self.runs = folder / "calls", 0

    def run(self):
        self.runs += 1
        self.given[...] = ramp(self.given.shape) + self.runs
        self.model.run(self.given, out=[self.made])
        np.testing.assert_array_equal(self.made, self.given[::-1])

    def film(self, has_neighbour=True):
        """Runs once for each item, which is what the driver was asked in the pause after that."""
        start = time.monotonic()
        for frame in itertools.count(1):
            assert time.monotonic() - start < harness.TIMEOUT, "the film never ended"
            self.run()
            self.calls.write_text("")
            self.made[...] = -1
            if has_neighbour:
                self.neighbour.status()
            time.sleep(max(start + frame * PERIOD_S - time.monotonic(), 0))
            assert (self.made == -1).all()
            yield self.calls.read_text()

    def film_until_rehearsed(self, times=1):
        rehearsals = (calls for calls in self.film() if "launch" in calls)
        return list(itertools.islice(rehearsals, times))


@pytest.fixture
def start_camera(start_daemon, tmp_path):
    cameras = []

    def start(size=SIZES[0], **settings):
        daemon = start_daemon(env=layer(folder=tmp_path, **settings) | slow_motion())
        cameras.append(Camera(daemon, tmp_path, size))
        return daemon, cameras[-1]

    yield start
    for camera in cameras:
        camera.client.close()
        camera.neighbour.close()


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("settings", [{}, {"gpu": 1, "no_profiling": 1}], ids=["plain", "gpu"])
def test_a_rehearsal_changes_no_output_and_is_not_counted(start_camera, size, settings):
    _, camera = start_camera(size, **settings)
    camera.film_until_rehearsed(3)
    camera.run()
    status = camera.client.status()
    assert (status["runs"], status["errors"], status["missed_deadlines"]) == (camera.runs, 0, 0)


def test_a_lone_camera_is_not_rehearsed(start_camera):
    _, camera = start_camera()
    assert not any("launch" in calls for calls in itertools.islice(camera.film(False), 12))


@pytest.mark.parametrize("leaves", ["model", "client"])
def test_what_a_rehearsal_uses_lasts_until_it_ends(start_camera, tmp_path, leaves):
    daemon, camera = start_camera(SIZES[1])

    def used_bytes():
        return camera.neighbour.status()["device"]["used_bytes"]

    while True:
        camera.film_until_rehearsed()
        camera.run()
        (tmp_path / "hold").touch()
        camera.calls.write_text("")
        time.sleep(2 * PERIOD_S)
        if "launch" in camera.calls.read_text():
            break
        (tmp_path / "hold").unlink()
    with ThreadPoolExecutor() as threads:
        closed = threads.submit(getattr(camera, leaves).close)
        time.sleep(PERIOD_S)
        held_bytes = used_bytes()
        (tmp_path / "hold").unlink()
        closed.result()
    assert held_bytes > 0
    wait_until(lambda: used_bytes() == 0)
    assert camera.neighbour.status()["device"]["worker_restarts"] == 0
    assert_serves(daemon)


def test_a_crash_in_a_rehearsal_costs_the_camera_no_run(start_camera, tmp_path):
    _, camera = start_camera()
    while True:
        camera.film_until_rehearsed()
        camera.run()
        (tmp_path / "abort").touch()
        time.sleep(2 * PERIOD_S)
        try:
            (tmp_path / "abort").unlink()
        except FileNotFoundError:
            break
    wait_until(lambda: camera.neighbour.status()["device"]["worker_restarts"] == 1)
    camera.film_until_rehearsed()


def test_requests_that_wait_for_an_escort_are_answered(start_camera):
    (daemon, camera), done = start_camera(), threading.Event()
    values = ramp([SIZES[0]])

    def come_and_go():
        visits = 0
        while not done.is_set():
            with daemon.connect() as client, client.prepare(mirror_graph(values.shape)) as model:
                np.testing.assert_array_equal(model.run(values)[0], values[::-1])
                model.submit(values)
            visits += 1
        return visits

    with ThreadPoolExecutor() as threads:
        neighbour = threads.submit(come_and_go)
        try:
            list(itertools.islice(camera.film(), 20))
        finally:
            done.set()
        assert neighbour.result() > 0

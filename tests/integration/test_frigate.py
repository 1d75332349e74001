"""python -m armcld.frigate, spoken to as Frigate's ZMQ detector does."""

import contextlib
import json
import subprocess
import sys

import numpy as np
import pytest

import harness
from harness.camera import yolo

zmq = pytest.importorskip("zmq")

# Class, score, top, left, bottom, right.
EXPECTED = [[1, 0.875, 0.375, 0.125, 0.625, 0.375], [0, 0.75, 0.4375, 0.625, 0.5625, 0.875]]


@contextlib.contextmanager
def bridge(daemon, *options):
    endpoint = f"ipc://{daemon.folder}/frigate/zmq"
    command = [sys.executable, "-m", "armcld.frigate", "--endpoint", endpoint, *options]
    env = {"PYTHONPATH": harness.ROOT / "client/python", "ARMCLD_SOCKET": daemon.socket}
    with (
        subprocess.Popen(command, env=harness.environment(env)) as process,
        zmq.Context() as context,
        context.socket(zmq.REQ) as requests,
    ):
        requests.linger, requests.rcvtimeo, requests.reconnect_ivl = 0, harness.TIMEOUT * 1000, 10
        requests.connect(endpoint)

        def ask(header, *data):
            requests.send_multipart([json.dumps(header).encode(), *data])
            return requests.recv()

        try:
            yield ask
        finally:
            process.terminate()


def detect(ask, shape=(1, 64, 64, 3), dtype="uint8"):
    header = {"shape": shape, "dtype": dtype, "model_type": "yologeneric"}
    reply = ask(header, np.zeros(shape, dtype).tobytes())
    rows = np.frombuffer(reply, np.float32).reshape(20, 6)
    return rows[rows.any(1)].tolist()


def test_frigate_sends_its_model_once(start_daemon):
    daemon = start_daemon()
    request, upload = ({key: True, "model_name": "m"} for key in ("model_request", "model_data"))
    with bridge(daemon) as ask:
        assert json.loads(ask(request)) == {"model_available": False, "model_loaded": False}
        assert detect(ask) == []
        assert not json.loads(ask(upload, b"no model"))["model_loaded"]
        assert json.loads(ask(upload, yolo())) == {"model_saved": True, "model_loaded": True}
        assert json.loads(ask(request)) == {"model_available": True, "model_loaded": True}
        assert not json.loads(ask(request | {"model_name": "other"}))["model_available"]
        assert detect(ask) == detect(ask, (1, 3, 64, 64), "float32") == EXPECTED
        assert detect(ask, (1, 32, 32, 3)) == []
        assert ask([1, 2]) == bytes(480)
        daemon.stop()
        assert detect(ask) == []
        daemon.start()
        assert detect(ask) == EXPECTED


def test_a_model_of_its_own(daemon, tmp_path):
    (tmp_path / "model").write_bytes(yolo())
    with bridge(daemon, "--model", tmp_path / "model") as ask:
        assert json.loads(ask({"model_request": True, "model_name": "any"}))["model_loaded"]
        assert detect(ask) == EXPECTED

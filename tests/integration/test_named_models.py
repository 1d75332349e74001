"""The [models] section and its reloading, and how the status names clients and models."""

import json
import threading

import numpy as np
import pytest
from serving import config_file, frozen_worker, reload, status_of, wait_until

import armcld
from harness.camera import colour_classifier, predictions, scene, yolo
from harness.tflite_writer import Model

ZEROS = np.zeros(4, np.float32)


def adder(amount, size=4):
    model = Model()
    given, made = model.input((size,), np.float32), model.output((size,), np.float32)
    model.operator("ADD", [given, np.full(size, amount, np.float32)], [made])
    return model.serialize()


class Shelf:
    """A daemon whose named models are files of the test's."""

    def __init__(self, start_daemon, folder, preload=False, **models):
        self.folder = folder
        for name, data in models.items():
            (folder / name).write_bytes(data)
        lines = [f"{'preload' if preload else name} = {folder / name}" for name in models]
        path = config_file(folder, "\n".join(lines if preload else ["[Models]", *lines]))
        self.daemon = start_daemon("--config", path)

    def settle(self):
        wait_until(lambda: all(it["state"] != "loading" for it in status_of(self.daemon)["models"]))
        return status_of(self.daemon)["models"][0]

    def replace(self, name, data):
        (self.folder / name).unlink(missing_ok=True)
        if data is not None:
            (self.folder / name).write_bytes(data)
        reload(self.daemon)
        return self.settle()


@pytest.fixture
def shelf(start_daemon, tmp_path):
    return lambda **models: Shelf(start_daemon, tmp_path, **models)


def test_a_name_stands_for_a_file(shelf, armclctl, tmp_path, monkeypatch):
    daemon = shelf(plus=adder(1), bad=b"no model").daemon
    with daemon.connect() as client:
        model = client.load_model("@Plus")
        assert model.run(ZEROS)[0][0] == 1
        wait_until(lambda: client.status()["models"][0]["state"] == "ready")
        assert client.status()["graphs"] == 1
        with pytest.raises(armcld.InvalidError, match=r"no model '@minus'; .* has @plus, @bad"):
            client.load_model("@minus")
        with pytest.raises(armcld.InvalidError, match=f"'@bad' is not loaded: {tmp_path}/bad: "):
            client.validate("@bad")

        env = {"ARMCLD_SOCKET": daemon.socket}
        listing = armclctl("models", env=env).stdout.splitlines()
        assert listing[1].split() == ["@plus", "ready", "1", "1", f"{tmp_path}/plus"]
        assert listing[2].split()[:2] == ["@bad", "failed"]
        assert json.loads(armclctl("models", "--json", env=env).stdout)[1]["fault"]
        assert "can run: yes" in armclctl("inspect", "@plus", env=env).stdout
        assert armclctl("bench", "@plus", "--runs", 1, env=env).returncode == 0

        monkeypatch.chdir(tmp_path)
        (tmp_path / "@plus").write_bytes(adder(5, 2))
        assert client.load_model("@plus").run(ZEROS[:2])[0][0] == 5
        assert "float32 [2]" in armclctl("inspect", "@plus", env=env).stdout


def test_running_clients_switch_between_two_runs(shelf):
    models, seen = shelf(plus=adder(1)), []
    with models.daemon.connect() as client, client.load_model("@plus") as model:
        models.settle()

        def keep_running():
            while not seen or seen[-1] < 3:
                for _, (output,) in model.stream([ZEROS] * 8):
                    assert (output == output[0]).all()
                    seen.append(output[0])

        runner = threading.Thread(target=keep_running, daemon=True)
        runner.start()
        wait_until(lambda: seen)
        assert models.replace("plus", adder(1))["version"] == 1
        assert models.replace("plus", adder(2))["version"] == 2
        wait_until(lambda: 2 in seen)
        models.replace("plus", adder(3))
        runner.join()
        status = client.status()
    assert set(seen) == {1, 2, 3}
    assert (status["errors"], status["graphs"], status["models"][0]["outdated_graphs"]) == (0, 1, 0)


def test_other_ports_are_for_new_clients_only(shelf):
    models = shelf(plus=adder(1))
    with models.daemon.connect() as client, client.load_model("@plus") as model:
        models.settle()
        models.replace("plus", adder(2, 6))
        wait_until(lambda: "@plus keeps the earlier model" in models.daemon.log())
        assert model.run(ZEROS)[0][0] == 1
        assert client.status()["models"][0]["outdated_graphs"] == 1
        assert client.load_model("@plus").inputs[0].shape == (6,)
        models.replace("plus", adder(3))
        wait_until(lambda: model.run(ZEROS)[0][0] == 3)


def test_a_restart_with_other_ports_is_noticed(shelf, tmp_path):
    daemon = shelf(plus=adder(1)).daemon
    with daemon.connect(reconnect=True) as client:
        model = client.load_model("@plus")

        def restart_with(data):
            daemon.stop()
            (tmp_path / "plus").write_bytes(data)
            daemon.start()

        restart_with(adder(2, 6))
        with pytest.raises(armcld.InvalidError, match="now has other ports or labels"):
            model.run(ZEROS)
        restart_with(adder(3))
        assert model.run(ZEROS)[0][0] == 3


def test_a_pipeline_follows_its_named_detector(shelf):
    models = shelf(finder=yolo())
    with models.daemon.connect() as client:
        detector = client.load_detector("@finder", 128, 64, classifier=colour_classifier())
        assert [found.kind_label for found in detector.detect(scene())] == ["red", "blue"]
        models.settle()
        models.replace("finder", yolo(predictions([(48, 32, 16, 8, 0, 0.75)]).T))
        wait_until(lambda: [found.kind_label for found in detector.detect(scene())] == ["blue"])


@pytest.mark.parametrize("preload", [False, True])
def test_a_bad_file_leaves_the_old_model_serving(shelf, armclctl, tmp_path, preload):
    models = shelf(preload=preload, plus=adder(1))
    env, title = {"ARMCLD_SOCKET": models.daemon.socket}, tmp_path / "plus" if preload else "@plus"
    assert models.settle()["state"] == "ready"
    for data, words in ((adder(2)[:99], "damaged"), (None, "No such file")):
        entry = models.replace("plus", data)
        assert (entry["state"], entry["version"]) == ("stale", 1)
        assert words in entry["fault"]
        with models.daemon.connect() as client:
            assert client.status()["graphs"] == 1
            assert client.load_model(adder(1) if preload else "@plus").run(ZEROS)[0][0] == 1
    assert "No such file" in armclctl("status", env=env).stdout
    metrics = armclctl("metrics", env=env).stdout
    assert f'armcld_model_file_bad{{model="{title}"}} 1\n' in metrics
    assert f'armcld_model_up{{model="{title}"}} 1\n' in metrics
    entry = models.replace("plus", adder(2))
    assert (entry["state"], entry["fault"], entry["version"]) == ("ready", "", 2)


@pytest.mark.slow
def test_doctor_names_a_bad_file(start_daemon, armclctl, tmp_path):
    path = config_file(tmp_path, f"[models]\nlost = {tmp_path}/lost")
    daemon = start_daemon("--config", path)
    with daemon.connect() as client:
        wait_until(lambda: [one["state"] for one in client.status()["models"]] == ["failed"])
    report = armclctl("doctor", env={"ARMCLD_SOCKET": daemon.socket}).stdout
    assert "FAIL  model       @lost is failed: No such file" in report


def test_names_and_deadlines_in_the_status(start_daemon, armclctl, tmp_path):
    daemon = start_daemon()
    (tmp_path / "plus.tflite").write_bytes(adder(1))
    with pytest.raises(armcld.LimitError, match="name has 65 bytes; the limit is 64"):
        daemon.connect(name="x" * 65)
    with daemon.connect(name='door "1"\n') as client:
        model = client.load_model(tmp_path / "plus.tflite")
        model.run(ZEROS)
        with frozen_worker(daemon):
            late = model.submit(ZEROS, deadline=1e-6)
        with pytest.raises(armcld.DeadlineError):
            late.result()
        env = {"ARMCLD_SOCKET": daemon.socket}
        assert 'door "1"' in armclctl("top", "--count", 1, "--interval", 0.01, env=env).stdout
        lines = armclctl("metrics", env=env).stdout.splitlines()
    assert "armcld_missed_deadlines_total 1" in lines
    named = {line.partition("{")[0]: line for line in lines if 'name="door \\"1\\" "' in line}
    for metric in ("client_missed_deadlines", "model_missed_deadlines", "model_runs"):
        assert named[f"armcld_{metric}_total"].endswith(" 1")
    assert 'model="plus.tflite"' in named["armcld_model_runs_total"]

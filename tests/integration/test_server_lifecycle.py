"""Starting, stopping, configuration and systemd, and the loss of the worker."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest
from serving import (
    assert_error,
    assert_runs,
    assert_serves,
    config_file,
    frozen_worker,
    inline_run,
    matrix,
    prepare,
    process_state,
    register,
    reload,
    send_prepare,
    settle,
    span,
    status_of,
    transposer,
    wait_until,
    worker_of,
)

import harness
from harness import tflite_writer

ARMCLD = harness.BUILD / "daemon/armcld"


def armcld(*args):
    done = subprocess.run([ARMCLD, *args], capture_output=True, text=True, timeout=60, check=False)
    harness.check_sanitizers(done.stderr)
    return done


def test_it_logs_its_device(daemon):
    name = status_of(daemon)["device"]["name"]
    assert f"using {name} (" in daemon.log()


def test_a_live_daemon_is_not_displaced(daemon):
    second = armcld("--socket", daemon.socket)
    assert second.returncode == 1
    assert "already listening" in second.stderr
    assert_serves(daemon)


def test_a_file_is_not_taken_for_a_stale_socket(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("notes").write_text("keep")
    assert "not a socket" in armcld("--socket", "notes").stderr
    assert Path("notes").read_text() == "keep"
    assert "107" in armcld("--socket", "x" * 200).stderr


def test_a_killed_daemon_takes_its_worker_along_and_its_socket_is_replaced(start_daemon):
    daemon = start_daemon()
    with frozen_worker(daemon) as worker:
        daemon.stop(signal.SIGKILL)
        wait_until(lambda: process_state(worker) == "Z")
    assert Path(daemon.socket).exists()
    daemon.start()
    assert_serves(daemon)


def test_sigterm_finishes_open_runs(start_daemon):
    daemon = start_daemon()
    with daemon.raw() as raw, daemon.raw():
        run = inline_run(prepare(raw), matrix())
        with frozen_worker(daemon):
            raw.send(run=run)
            settle(raw)
            daemon.process.terminate()
            wait_until(lambda: not Path(daemon.socket).exists())
            assert_error(raw.call(run=run), "shutting_down")
        assert raw.final().result.outputs[0].payload.data == matrix().T.tobytes()
        assert daemon.process.wait(60) == 0
    assert "warning" not in daemon.log()


def test_it_exits_with_its_parent_but_not_with_the_parents_thread(start_daemon):
    parent = (
        "import subprocess, sys, threading, time\n"
        "def start():\n"
        "    subprocess.Popen(sys.argv[1:])\n"
        "    time.sleep(0.3)\n"
        "thread = threading.Thread(target=start)\n"
        "thread.start(); thread.join(); print('thread ended', flush=True); time.sleep(300)\n"
    )
    daemon = start_daemon("--exit-with-parent", wrapper=[sys.executable, "-c", parent])
    wait_until(lambda: "thread ended" in daemon.log())
    assert_serves(daemon)
    pid = status_of(daemon)["pid"]
    daemon.stop(signal.SIGKILL)
    wait_until(lambda: process_state(pid) == "Z")
    assert not Path(daemon.socket).exists()


def test_without_its_device_it_exits_and_says_so(start_daemon):
    daemon = start_daemon("--device", "no such device", wait=False)
    assert daemon.process.wait(60) == 1
    assert "no such device" in daemon.log()
    assert not Path(daemon.socket).exists()


def test_an_idle_server_never_wakes(daemon):
    def wakeups():
        lines = Path(f"/proc/{daemon.pid}/status").read_text().splitlines()
        return [line for line in lines if "ctxt_switches" in line]

    def is_still():
        before = wakeups()
        time.sleep(0.3)
        return wakeups() == before

    assert_serves(daemon)
    wait_until(is_still)


# ---------------------------------------------------------------- losing the worker


def test_handles_and_regions_outlive_the_worker(start_daemon):
    daemon = start_daemon("--config", "/dev/null")
    with daemon.raw() as raw:
        graph, region = prepare(raw), register(raw, 4096).region.handle
        copy_in = inline_run(graph, matrix(), outputs=[span(region, 0, 64)])
        copy_out = {"graph": graph, "inputs": [span(region, 0, 64)]}
        assert raw.call(run=copy_in).HasField("result")
        compiled = status_of(daemon)["programs_compiled"]
        # More often in a row than would quarantine a graph that was to blame.
        for _ in range(4):
            assert raw.call(run=copy_out).HasField("result")
            with frozen_worker(daemon) as worker:
                raw.send(run=copy_out)
                settle(raw)
                os.kill(worker, signal.SIGKILL)
            assert_error(raw.final(), "device_lost", "signal 9")
        assert raw.call(run=copy_out).result.outputs[0].payload.data == matrix().tobytes()
    status = status_of(daemon)
    assert (status["device"]["worker_restarts"], status["programs_compiled"]) == (4, compiled)


def test_a_prepare_does_not_notice_a_lost_worker(start_daemon):
    daemon = start_daemon()
    with daemon.raw() as raw, frozen_worker(daemon) as worker:
        send_prepare(raw, transposer())
        # This also shows that a status does not wait for a worker that hangs.
        wait_until(lambda: status_of(daemon)["graphs"] == 1)
        os.kill(worker, signal.SIGKILL)
        assert raw.final().graph.handle


def test_the_watchdog_replaces_a_frozen_worker(start_daemon, tmp_path):
    daemon = start_daemon("--config", config_file(tmp_path))
    with daemon.raw() as raw:
        run = inline_run(prepare(raw), matrix())
        with frozen_worker(daemon):
            config_file(tmp_path, watchdog_ms=100)
            reload(daemon)
            assert_error(raw.call(run=run), "device_lost", "watchdog_ms")
        config_file(tmp_path)
        reload(daemon)
        assert raw.call(run=run).HasField("result")


def test_a_device_that_stays_down_is_reported_and_comes_back(start_daemon, tmp_path):
    daemon = start_daemon("--config", config_file(tmp_path), device=None)
    with daemon.raw() as raw:
        run = inline_run(prepare(raw), matrix())
        config_file(tmp_path, "device = unplugged")
        reload(daemon)
        os.kill(worker_of(daemon), signal.SIGKILL)
        wait_until(lambda: "unplugged" in status_of(daemon)["device"]["fault"])
        assert not status_of(daemon)["device"]["up"]
        assert_error(raw.call(run=run), "no_device", "unplugged")
        assert raw.call(validate={"payload": {"data": transposer().serialize()}}).graph.outputs
        config_file(tmp_path)
        reload(daemon)
        wait_until(lambda: raw.call(run=run).HasField("result"))


# ---------------------------------------------------------------- configuration


@pytest.mark.parametrize(
    ("text", "line", "word"),
    [
        ("[limits]\n\n# note\nregions_per_usr = 1\n", 4, "regions_per_usr"),
        ("[limits]\ntensor_bytes = -1\n", 2, "'-1'"),
        ("[limits]\ntensor_bytes = 1.5G\n", 2, "whole number"),
        ("[limits]\ntensor_bytes = 2G\n", 2, "2147483647"),
        ("[limits]\ncache_bytes = 99999999999999999999T\n", 2, "must be from"),
        ("[limits]\nwatchdog_ms = 5K\n", 2, "'5K'"),
        ("[limit]\nwatchdog_ms = 500\n", 2, "[limit]"),
        ("device = gpu\n", 1, "[daemon]"),
        ("[daemon]\ndevice\nlog_level = loud\n", 2, "key = value"),
        ("[daemon]\nlog_level = loud\ndevice\n", 2, "loud"),
        ('[daemon]\ndevice = "gpu"\n', 2, "quotes"),
        ("[daemon]\npriority_group = no-such-group\n", 2, "no-such-group"),
        ("[daemon]\npreload = model.tflite\n", 2, "absolute"),
        ("[daemon]\npreload = /" + "x" * 5000 + "\n", 2, "at most"),
        ("[daemon]\rdevice = gpu\r", 1, "CR alone"),
        ("[daemon]\n".encode("utf-16").decode("latin-1"), 1, "UTF-8"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_a_mistake_is_reported_with_its_line(tmp_path, text, line, word):
    path = tmp_path / "armcld.conf"
    path.write_bytes(text.encode("latin-1"))
    done = armcld("--config", path, "--check-config")
    assert done.returncode == os.EX_CONFIG
    assert f"{path}:{line}: " in done.stderr
    assert word in done.stderr


def test_a_named_file_must_be_readable(tmp_path):
    assert "No such file" in armcld("--config", tmp_path / "absent", "--check-config").stderr
    assert "directory" in armcld("--config", tmp_path, "--check-config").stderr
    assert armcld("--config", config_file(tmp_path), "--check-config").returncode == 0


def test_reloading_keeps_connections_and_survives_a_mistake(start_daemon, tmp_path):
    path = config_file(tmp_path)
    daemon = start_daemon("--config", path)
    with daemon.connect() as client, daemon.raw() as raw:
        model = client.prepare(transposer())
        untidy = (
            f"\ufeff[Limits]\r\n#{'-' * 500}\r\n\r\nGraph_Nodes=7\r\n  model_bytes = 3 mib ; so"
        )
        path.write_bytes(untidy.encode())
        reload(daemon)
        path.write_text("[limits]\ngraph_nodes = 9\nmodel_bytes = many\n")
        reload(daemon, f"{path}:3")
        limits = {entry.name: entry.value for entry in raw.call(status={}).status.limits}
        assert (limits["graph_nodes"], limits["model_bytes"]) == (7, 3 << 20)
        assert_runs(model)


def test_preloaded_models_are_shared_and_follow_the_file(start_daemon, tmp_path):
    model = tflite_writer.Model()
    given, made = model.input((2, 3), np.float32), model.output((3, 2), np.float32)
    model.operator("TRANSPOSE", [given, tflite_writer.ints([1, 0])], [made])
    path = tmp_path / "model.tflite"
    path.write_bytes(model.serialize())
    settings = f"preload = {tmp_path}/absent\npreload = {path}\npreload = {__file__}"
    daemon = start_daemon("--config", config_file(tmp_path, settings))
    wait_until(lambda: f"preloaded {path}" in daemon.log())
    wait_until(lambda: daemon.log().count("cannot preload") == 2)
    with daemon.connect() as client, client.load_model(path):
        assert client.status()["graphs"] == 1
    assert status_of(daemon)["graphs"] == 1
    config_file(tmp_path)
    reload(daemon)
    wait_until(lambda: status_of(daemon)["graphs"] == 0)


# ---------------------------------------------------------------- systemd


def test_activation_notifications_and_the_watchdog(start_daemon):
    activate = harness.require(shutil.which("systemd-socket-activate"), "systemd-socket-activate")
    with (
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager,
        tempfile.TemporaryDirectory() as folder,
    ):
        manager.bind(f"{folder}/notify")
        manager.settimeout(60)

        def hear(word):
            while word not in (message := manager.recv(4096).decode()):
                pass
            return message

        # The activator passes on only the variables that it is told to.
        wrapper = [activate, "-l", f"{folder}/socket", *(f"--setenv={name}" for name in os.environ)]
        wrapper += ["env", f"NOTIFY_SOCKET={folder}/notify", "WATCHDOG_USEC=300000"]
        daemon = start_daemon("--socket", f"{folder}/socket", wrapper=wrapper)
        assert "STATUS=Serving on " in hear("READY=1")
        assert status_of(daemon)["pid"] == daemon.pid
        hear("WATCHDOG=1")
        hear("WATCHDOG=1")
        daemon.process.send_signal(signal.SIGHUP)
        hear("RELOADING=1")
        hear("READY=1")
        daemon.process.terminate()
        hear("STOPPING=1")
        manager.close()
        assert daemon.process.wait(60) == 0
        assert Path(daemon.socket).exists()

"""What docs/deployment.md says of options, signals, reloading and the log."""

import os
import signal
import socket
import stat
import subprocess
import tempfile
from pathlib import Path

import pytest
from serving import (
    assert_error,
    assert_runs,
    assert_serves,
    config_file,
    frozen_worker,
    inline_run,
    matrix,
    mounted,
    prepare,
    reload,
    settle,
    source,
    transposer,
    wait_until,
)

import armcld
import harness
from harness.settings import environment

ARMCLD = harness.BUILD / "daemon/armcld"


def test_the_socket_is_for_its_owner_and_group(start_daemon):
    assert stat.S_IMODE(os.stat(start_daemon().socket).st_mode) == 0o660


def test_a_wrong_option_has_its_own_exit_status():
    assert subprocess.run([ARMCLD, "--colour"], capture_output=True, check=False).returncode == 2


def test_the_environment_names_the_socket_and_the_cache(tmp_path):
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/socket"
        variables = environment({"ARMCLD_SOCKET": path, "CACHE_DIRECTORY": str(tmp_path)})
        command = [ARMCLD, "--config", "/dev/null", "--exit-with-parent"]
        with subprocess.Popen(command, env=variables, stderr=subprocess.DEVNULL) as process:
            try:
                wait_until(lambda: Path(path).exists() and (tmp_path / "v1").is_dir())
                with armcld.connect(path) as client:
                    assert client.status()["pid"] == process.pid
            finally:
                process.terminate()


def test_an_option_wins_over_the_file(start_daemon, tmp_path):
    settings = config_file(tmp_path, "log_level = error")
    daemon = start_daemon("--config", settings, "--log-level", "debug")
    with daemon.raw() as raw:
        assert_error(raw.call(release={"handle": 4321}), "unknown_handle")
    assert "4321" in daemon.log()


def test_a_second_interrupt_does_not_wait_for_open_runs(start_daemon):
    daemon = start_daemon()
    with daemon.raw() as raw:
        run = inline_run(prepare(raw), matrix())
        with frozen_worker(daemon):
            raw.send(run=run)
            settle(raw)
            daemon.process.send_signal(signal.SIGINT)
            wait_until(lambda: not Path(daemon.socket).exists())
            assert daemon.process.poll() is None
            daemon.process.send_signal(signal.SIGINT)
            daemon.process.wait(20)  # open runs would get 30 s


def test_a_lowered_limit_takes_nothing_away(start_daemon, tmp_path):
    daemon = start_daemon("--config", config_file(tmp_path))
    with daemon.connect() as client:
        model = client.prepare(transposer())
        config_file(tmp_path, device_bytes_per_user=1, graphs_per_user=0)
        reload(daemon)
        assert_runs(model)
        with pytest.raises(armcld.LimitError):
            client.prepare(transposer(3, 3))


def test_a_new_frame_size_is_for_new_connections(start_daemon, tmp_path):
    daemon = start_daemon("--config", config_file(tmp_path))
    with daemon.raw() as old:
        config_file(tmp_path, frame_bytes="8M")
        reload(daemon)
        with daemon.raw() as new:
            run = inline_run(prepare(new, 2048, 2560), matrix(2048, 2560))
            assert new.call(run=run).HasField("result")
        old.socket.sendall((5 << 20).to_bytes(4, "little"))
        assert_error(old.receive(), "limit", "frame_bytes")


def test_control_characters_in_names_do_not_reach_the_log(start_daemon):
    daemon = start_daemon("--log-level", "debug")
    with daemon.raw() as raw:
        graph = raw.call(prepare=source(name="one\ntwo\x1bthree")).graph.handle
        assert_error(raw.call(run=inline_run(graph, matrix(2, 2))), "input_shape")
    assert "one two three" in daemon.log()


def test_records_in_the_journal_say_where_they_come_from(start_daemon):
    with (
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as journal,
        tempfile.TemporaryDirectory() as folder,
    ):
        journal.bind(f"{folder}/socket")
        journal.settimeout(60)

        def fields_of(origin):
            while f"ARMCLD_ORIGIN={origin}" not in (
                lines := journal.recv(65536).decode().split("\n")
            ):
                pass
            return dict(line.split("=", 1) for line in lines if line)

        script = (
            "mount -t tmpfs run /run && mkdir /run/systemd && ln -s $0 /run/systemd/journal"
            " && export JOURNAL_STREAM=$(stat -Lc %d:%i /dev/stderr)"
        )
        daemon = start_daemon(wrapper=mounted(script, folder))
        assert fields_of("server")["PRIORITY"] == "6"
        assert_serves(daemon)
        with daemon.raw(hello=False) as raw:
            assert_error(raw.call(status={}), "protocol")
        fields = fields_of("client")
        assert (fields["ARMCLD_CLIENT_PID"], fields["ARMCLD_CLIENT_UID"]) == (str(os.getpid()), "0")

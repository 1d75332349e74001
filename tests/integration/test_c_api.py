"""libarmcld, through the scenarios of c_api.c and the examples."""

import grp
import json
import os
import shutil
import socket
import subprocess
import sys
import threading

import numpy as np
import pytest

import harness

HEAD = harness.ROOT / "client/examples/detector_head.json"


def run_program(name, socket_path, *args, wrapper=()):
    done = subprocess.run(
        [*wrapper, harness.BUILD / name, *map(str, args)],
        env=harness.environment({"ARMCLD_SOCKET": socket_path}),
        capture_output=True,
        text=True,
        timeout=harness.TIMEOUT,
        check=False,
    )
    harness.check_sanitizers(done.stderr)
    return done


@pytest.mark.parametrize("scenario", ["pipeline", "regions", "mistakes", "status", "fork"])
def test_scenario(daemon, scenario):
    done = run_program("tests/integration/c_api", daemon.socket, scenario, daemon.pid)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.parametrize("scenario", ["timeouts", "daemon_dies"])
def test_scenario_that_signals_the_daemon(start_daemon, scenario):
    own = start_daemon()
    done = run_program("tests/integration/c_api", own.socket, scenario, own.pid)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_gemm_example(daemon):
    assert run_program("client/examples/gemm", daemon.socket).stdout == "58 64\n139 154\n"


def test_a_missing_daemon_is_explained(tmp_path):
    done = run_program("client/examples/gemm", tmp_path / "none")
    assert done.returncode == 1
    assert f"no daemon listens on {tmp_path}/none" in done.stderr


def denials(path):
    """What the library and the Python package say."""
    # Root passes every permission check unless it gives that power up.
    powers = "--bounding-set=-dac_override,-dac_read_search"
    wrapper = ("setpriv", powers) if os.geteuid() == 0 else ()
    python = subprocess.run(
        [*wrapper, sys.executable, "-c", f"import armcld; armcld.connect({str(path)!r})"],
        env={**os.environ, "PYTHONPATH": str(harness.ROOT / "client/python")},
        capture_output=True,
        text=True,
        check=False,
    )
    return run_program("client/examples/gemm", path, wrapper=wrapper).stderr, python.stderr


@pytest.mark.parametrize(
    ("closed", "mode", "words"),
    [
        ("run/s", 0o060, "usermod -aG {} "),
        ("run", 0o050, "usermod -aG {} "),
        ("run/s", 0o000, "run/s has group {} and mode 0000"),
    ],
)
def test_a_denial_names_the_real_group(tmp_path, closed, mode, words):
    others = (group for group in grp.getgrall() if group.gr_gid)
    group = next(others) if os.geteuid() == 0 else grp.getgrgid(os.getegid())
    (tmp_path / "run").mkdir()
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(tmp_path / "run/s"))
        os.chown(tmp_path / closed, -1, group.gr_gid)
        (tmp_path / closed).chmod(mode)
        messages = denials(tmp_path / "run/s")
        (tmp_path / closed).chmod(0o700)
    for message in messages:
        assert words.format(group.gr_name) in message


@pytest.mark.parametrize("target", ["armv7-linux-gnueabihf", "i686-linux-gnu"])
def test_the_delegate_passes_a_registration_of_the_interpreters_size(target):
    """Where arguments follow it on the stack, any other size would shift them."""
    harness.require(shutil.which("clang"), "clang")
    flags = [f"--target={target}", "-ffreestanding", "-fsyntax-only", f"-I{harness.ROOT}"]
    source = """
        #include "client/delegate/tflite_abi.h"
        _Static_assert(sizeof(struct tfl_registration) == 48, "ten words and 64 bits");
    """
    subprocess.run(["clang", *flags, "-xc", "-"], input=source, text=True, check=True)


def test_another_program_on_the_socket_is_noticed(tmp_path):
    def answer():
        with listener.accept()[0] as peer:
            peer.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")

    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(tmp_path / "s"))
        listener.listen()
        threading.Thread(target=answer, daemon=True).start()
        assert "not one of armcld's" in run_program("client/examples/gemm", tmp_path / "s").stderr


def test_detector_head_equals_its_operators_run_one_by_one(daemon, armclctl):
    head = json.loads(HEAD.read_text())
    tensors = {**head["inputs"], **head["constants"], **head["tensors"], **head["outputs"]}
    for node in head["nodes"]:
        request = dict(node)
        for side in ("inputs", "outputs"):
            request[side] = {role: tensors[name] for role, name in node[side].items()}
        answer = json.loads(armclctl("run", "-", input=json.dumps(request), check=True).stdout)
        for role, name in node["outputs"].items():
            tensors[name] = {**tensors[name], **answer["outputs"][role]}
    assert 1 < tensors["regions"]["shape"][0] < 64, "the row count must depend on the data"
    assert set(tensors["classes"]["data"]) == {1, 2}

    whole = json.loads(armclctl("run", HEAD, check=True).stdout)["outputs"]
    assert list(whole) == list(head["outputs"])
    for name, output in whole.items():
        assert output.items() <= tensors[name].items(), name

    lines = run_program("client/examples/detector_head", daemon.socket).stdout.splitlines()
    from_c = np.array([np.array(line.split())[[1, 3, 5, 6, 7, 8]] for line in lines], float)
    assert from_c[:, 0].tolist() == whole["classes"]["data"]
    assert (from_c[:, 1] * 256).tolist() == whole["scores"]["data"]
    assert (from_c[:, 2:] * 8).ravel().tolist() == whole["boxes"]["data"]

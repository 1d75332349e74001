"""Programs, settings and caches of the last release, against today's daemon and library."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import harness
from harness.layer import layer

pytestmark = pytest.mark.released

MODEL = harness.SHARED / "models/tiny_kws_int8"


@pytest.fixture(scope="module")
def release():
    """Its sources, built in build/."""
    return Path(harness.require(os.environ.get("ARMCLD_RELEASED"), "$ARMCLD_RELEASED"))


@pytest.fixture(params=["its own library", "today's library"])
def old_program(request, release):
    build = release / "build" if request.param == "its own library" else harness.BUILD
    libraries = {"LD_LIBRARY_PATH": build / "client/.libs"}

    def run(name, daemon, *arguments):
        # Not libtool's wrapper, which would pick the library.
        program = release / "build" / Path(name).parent / ".libs" / Path(name).name
        assert f"{build}/client/.libs/libarmcld.so" in output("ldd", program, **libraries)
        return output(program, *arguments, ARMCLD_SOCKET=daemon.socket, **libraries)

    return run


def output(*command, **variables):
    done = subprocess.run(
        list(map(str, command)),
        env=harness.environment(variables),
        capture_output=True,
        text=True,
        timeout=harness.TIMEOUT,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def armclctl(build, daemon, *arguments):
    return output(build / "client/armclctl", "--socket", daemon.socket, *arguments)


def assert_golden(got):
    np.testing.assert_array_equal(got, np.load(MODEL / "output_0_0.npy"), strict=True)


def test_the_c_example(old_program, daemon):
    assert old_program("client/examples/gemm", daemon) == "58 64\n139 154\n"


@pytest.mark.parametrize("scenario", ["pipeline", "regions", "mistakes", "status"])
def test_the_c_api(old_program, daemon, scenario):
    assert old_program("tests/integration/c_api", daemon, scenario, daemon.pid) == ""


def test_armclctl_runs_a_model(old_program, daemon, shared, tmp_path):
    files = MODEL / "model.tflite", MODEL / "input_0_0.npy"
    old_program("client/armclctl", daemon, "infer", *files, "--output-dir", tmp_path)
    assert_golden(np.load(tmp_path / "output_0.npy"))


def test_the_python_package(release, daemon, shared, tmp_path):
    code = f"""
import armcld, numpy
assert armcld.__file__.startswith("{release}")
with armcld.connect("{daemon.socket}") as client:
    model = client.load_model("{MODEL}/model.tflite")
    numpy.save("{tmp_path}/got.npy", model.run(numpy.load("{MODEL}/input_0_0.npy"))[0])
    assert client.status()["runs"]
"""
    output(sys.executable, "-c", code, PYTHONPATH=release / "client/python")
    assert_golden(np.load(tmp_path / "got.npy"))


def test_the_python_tests_pass_with_todays_daemon(release):
    tests = release / "tests/integration/test_python_client.py"
    where = {"ARMCLD_BUILD": harness.BUILD, "ARMCLD_SHARED": harness.SHARED}
    assert " passed" in output(sys.executable, "-m", "pytest", tests, **where)


def test_the_configuration(release, start_daemon, shared, tmp_path):
    sample = (release / "packaging/armcld.conf").read_text()
    text = re.sub(r"^#(?!device =)(\w)", r"\1", sample, flags=re.M)
    text = re.sub(r"^preload = .*", f"preload = {MODEL}/model.tflite", text, flags=re.M)
    (tmp_path / "armcld.conf").write_text(text)
    daemon = start_daemon("--config", tmp_path / "armcld.conf")
    with daemon.connect() as client:
        model = client.load_model(MODEL / "model.tflite")
        assert_golden(model.run(np.load(MODEL / "input_0_0.npy"))[0])
    assert not re.search("warning|error", daemon.log())


@pytest.mark.parametrize("page", ["armcld.8", "armclctl.1", "armcld.conf.5"])
def test_no_flag_command_or_setting_is_gone(release, page):
    def entries(build):
        text = (build / "packaging/man" / page).read_text()
        return set(re.findall(r"^\.TP\n\.B[IR]? (\S+)", text, re.M))

    assert set() < entries(release / "build") <= entries(harness.BUILD)


def keys_of(value, path=""):
    if isinstance(value, list):
        return {key for item in value for key in keys_of(item, path)}
    if isinstance(value, dict):
        return {key for name, item in value.items() for key in keys_of(item, f"{path}.{name}")}
    return {path}


def test_no_name_in_the_reports_is_gone(release, start_daemon, shared, tmp_path):
    def names(build):
        daemon = start_daemon(build=build, cache_dir=tmp_path, env=layer(false_clock=1))
        commands = ("bench", "--runs", 1), ("inspect",), ("tune",)
        reports = [armclctl(build, daemon, *c, MODEL / "model.tflite", "--json") for c in commands]
        status = json.loads(armclctl(build, daemon, "status", "--json"))
        return {
            *keys_of([status, *map(json.loads, reports)]),
            *(variant["name"] for variant in status["variants"]),
            *re.findall(r"^\w+", armclctl(build, daemon, "metrics"), re.M),
        }

    # Today's daemon also starts on the cache that the release has just filled.
    then = names(release / "build")
    assert {"gemm.dot_plain", ".p50_us"} <= then <= names(harness.BUILD)


def test_a_json_request_prints_the_same(release, daemon, start_daemon, tmp_path):
    request = "run", release / "client/examples/detector_head.json"
    old = start_daemon(build=release / "build", cache_dir=tmp_path)
    then = json.loads(armclctl(release / "build", old, *request))["outputs"]
    old.stop()
    on_its_cache = start_daemon(cache_dir=tmp_path)
    for build in release / "build", harness.BUILD:
        assert json.loads(armclctl(build, on_its_cache, *request))["outputs"] == then

"""The protocol from a language that has no client library."""

import shutil
import subprocess

import numpy as np
import pytest

import harness
from harness.samples import ramp, relu_model

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    harness.require(shutil.which("go") and shutil.which("protoc-gen-go"), "Go")
    path = tmp_path_factory.mktemp("go") / "infer"
    subprocess.run([harness.ROOT / "client/examples/go/build", path], check=True)
    return path


@pytest.fixture
def infer(program, daemon, tmp_path):
    def run(shape, array):
        (tmp_path / "model").write_bytes(relu_model(shape))
        array.tofile(tmp_path / "input")
        env = harness.environment({"ARMCLD_SOCKET": daemon.socket})
        options = {"capture_output": True, "text": True, "timeout": harness.TIMEOUT}
        return subprocess.run([program, "model", "input"], cwd=tmp_path, env=env, **options)

    return run


@pytest.mark.parametrize("shape", [(2, 3), (1100, 1024)])
def test_it_runs_a_model(infer, tmp_path, shape):
    array = ramp(shape, np.float32, -3)
    done = infer(shape, array)
    assert done.stdout == f"output_0.bin DTYPE_F32 [{shape[0]} {shape[1]}]\n", done.stderr
    assert (tmp_path / "output_0.bin").read_bytes() == np.maximum(array, 0).tobytes()


def test_it_reports_an_error(infer):
    done = infer((2, 3), ramp((1100, 1024), np.float32))
    assert done.returncode == 1
    assert done.stderr.startswith("ERROR_CODE_INPUT_SHAPE: ")

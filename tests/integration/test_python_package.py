"""The Python package as users install it."""

import shutil
import subprocess
import sys

import pytest

import armcld
import harness
from harness.samples import relu_model

SOURCE = harness.ROOT / "client/python"
USE = """import armcld, numpy
assert 'site-packages' in armcld.__file__
with armcld.connect() as client:
    print(client.load_model('relu.tflite').run(numpy.float32([-1, 2]))[0].tolist())
"""


def test_the_compiled_protocol_is_in_step(tmp_path):
    harness.require(shutil.which("protoc"), "protoc")
    subprocess.run([SOURCE / "update-descriptor", tmp_path / "fresh"], check=True)
    in_step = (tmp_path / "fresh").read_bytes() == (SOURCE / "armcld/armcld.binpb").read_bytes()
    assert in_step, "run client/python/update-descriptor"


def test_the_version_is_the_daemons(client):
    assert client.status()["version"] == armcld.__version__


@pytest.mark.slow
def test_it_installs_from_a_wheel_and_from_git(daemon, tmp_path):
    def run(*command):
        env = harness.environment({"ARMCLD_SOCKET": daemon.socket, "PYTHONPATH": None})
        return subprocess.check_output(command, cwd=tmp_path, env=env, text=True)

    repository = tmp_path / "repository"
    ignore = shutil.ignore_patterns("__pycache__", "build", "*.egg-info")
    shutil.copytree(SOURCE, repository / "client/python", ignore=ignore)
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Test"]):
        run(*git, *step)
    (tmp_path / "relu.tflite").write_bytes(relu_model((2,)))

    run(sys.executable, "-m", "venv", "venv")
    python = tmp_path / "venv/bin/python"
    pip = [python, "-m", "pip", "-q"]
    run(*pip, "install", "--no-compile", f"git+file://{repository}#subdirectory=client/python")
    assert run(python, "-c", USE) == "[0.0, 2.0]\n"

    run(*pip, "uninstall", "-y", "armcld")
    run(*pip, "wheel", "--no-deps", repository / "client/python")
    run(*pip, "install", *tmp_path.glob("armcld-*-none-any.whl"))
    assert run(python, "-c", USE) == "[0.0, 2.0]\n"

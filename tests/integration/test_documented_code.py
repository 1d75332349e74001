"""The code that the README's "Ways in" and the Python manual show.

It runs in a folder that holds model.tflite, its input as input.npy and input.bin, and a link to
client/. Each block of the README is a whole program, and must make the daemon run something.
"""

import importlib.util
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

import harness
from harness.samples import relu_model

SHAPE = (1, 16, 16, 3)


def code_blocks(text):
    return re.findall(r"^```(\w*)\n(.*?)^```$", text, re.M | re.S)


def ways_in():
    readme = "".join(path.read_text() for path in harness.ROOT.glob("README.md"))
    section = re.search(r"^## Ways in$(.*?)(^## |\Z)", readme, re.M | re.S)
    return code_blocks(section[1]) if section else []


def marks_for(code):
    if "load_delegate" in code:
        return {"id": "delegate", "marks": pytest.mark.interpreter}
    return {"id": "go", "marks": pytest.mark.slow} if "examples/go" in code else {}


@pytest.fixture
def execute(daemon, tmp_path):
    (tmp_path / "model.tflite").write_bytes(relu_model(SHAPE))
    np.save(tmp_path / "input.npy", np.ones(SHAPE, np.float32))
    np.ones(SHAPE, np.float32).tofile(tmp_path / "input.bin")
    (tmp_path / "client").symlink_to(harness.ROOT / "client")
    env = harness.environment(
        {
            "ARMCLD_SOCKET": daemon.socket,
            "PYTHONPATH": harness.ROOT / "client/python",
        }
    )
    libraries = (harness.BUILD / "client/.libs", env.get("LD_LIBRARY_PATH"))
    env["LD_LIBRARY_PATH"] = ":".join(str(folder) for folder in libraries if folder)
    env["PATH"] = f"{harness.BUILD / 'client'}:{env['PATH']}"

    def run(*command, code=""):
        options = {"cwd": tmp_path, "env": env, "timeout": harness.TIMEOUT}
        subprocess.run(command, input=code, text=True, check=True, **options)

    return run


def compiler():
    """With the build's flags, which may name sanitizers that the library needs."""
    makefile = harness.BUILD / "Makefile"
    harness.require(makefile.exists(), makefile)
    values = re.findall(r"^(?:CC|CFLAGS) = (.*)$", makefile.read_text(), re.M)
    words = " ".join(values).split()
    harness.require(shutil.which(words[0]), words[0])
    return words


def test_the_readme_shows_every_way_in():
    everything = "".join(code for _, code in ways_in())
    for sign in ("<armcld.h>", "import armcld", "examples/go", "load_delegate"):
        assert sign in everything


@pytest.mark.parametrize(
    ("language", "code"),
    [pytest.param(kind, code, **{"id": kind, **marks_for(code)}) for kind, code in ways_in()],
)
def test_way_in(client, execute, language, code):
    before = client.status()["runs"]
    if language == "c":
        folders = [f"-I{harness.ROOT}/client/lib", f"-L{harness.BUILD}/client/.libs"]
        execute(*compiler(), "-Wall", "-Werror", *folders, "-xc", "-", "-larmcld", code=code)
        execute("./a.out")
    elif language == "python":
        if not importlib.util.find_spec("ai_edge_litert"):
            code = code.replace("ai_edge_litert.interpreter", "tensorflow.lite.python.interpreter")
        execute(sys.executable, "-c", code)
    else:
        assert language == "sh"
        harness.require("examples/go" not in code or shutil.which("go"), "Go")
        execute("sh", "-ec", code)
    assert client.status()["runs"] > before


def test_the_python_manual(execute):
    blocks = code_blocks((harness.ROOT / "docs/python.md").read_text())
    execute(sys.executable, "-c", "".join(code for kind, code in blocks if kind == "python"))

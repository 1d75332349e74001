"""ONNX's own node tests. Each passes, or is refused for a cause that is listed here."""

import re
from pathlib import Path

import numpy as np
import pytest

import armcld
from harness.onnx_models import onnx

DATA = Path("/usr/share/libonnx-testdata/data")
FOLDERS = sorted(
    path.parent
    for group in ("node", "pytorch-converted", "pytorch-operator")
    for path in DATA.glob(f"{group}/*/model.onnx")
)
# The inputs that give shapes or axes, which must be known at load.
PARAMETERS = {
    "ConstantOfShape": [0],
    "Dropout": [2],
    "OneHot": [1],
    "Pad": [1],
    "Range": [0, 1, 2],
    "Resize": [1, 2, 3],
    "Slice": [1, 2, 3, 4],
    **{op: [1] for op in "Expand ReduceSum Reshape Split Squeeze Tile TopK Unsqueeze Upsample".split()},
}
CAUSES = (
    r"\w+( of the domain \S+)?",
    r"(inputs|outputs) (of type|that are not tensors).*",
    r"\w+ with (STRING|BFLOAT16|UINT64|FLOAT8\w+) tensors",
    r"\w+ in training mode",
    r"MaxPool with its output 1",
    r"Conv(Transpose)? in more than two dimensions",
    r"Scatter\w+ with reduction '(mul|max|min)'",
    r"(Add|Mul) with the attribute '(axis|broadcast)'",
)


def read_arrays(folder, kind):
    paths = sorted(folder.glob(f"test_data_set_0/{kind}_*.pb"), key=lambda path: (len(path.name), path))
    return [onnx.numpy_helper.to_array(onnx.load_tensor(path)) for path in paths]


def fix_parameters(graph, folder):
    """Makes them initializers, and gives the positions of the inputs that are left."""
    known = {tensor.name for tensor in graph.initializer}
    names = [port.name for port in graph.input if port.name not in known]
    wanted = {
        node.input[index]
        for node in graph.node
        for index in PARAMETERS.get(node.op_type, ())
        if index < len(node.input)
    }
    for index, name in enumerate(names):
        if name in wanted:
            graph.initializer.append(onnx.load_tensor(folder / f"test_data_set_0/input_{index}.pb"))
            graph.initializer[-1].name = name
    return [index for index, name in enumerate(names) if name not in wanted]


def run_or_refuse(client, folder):
    """Whether it ran."""
    model = onnx.load(folder / "model.onnx")
    left = fix_parameters(model.graph, folder)
    try:
        prepared = client.load_model(model.SerializeToString())
    except armcld.Error as error:
        parts = re.sub(r" \('.*?'( and more)?\)", "", error.message.partition(": ")[2]).split("; ")
        if error.code != "unsupported" or not any(re.fullmatch(cause, part) for cause in CAUSES for part in parts):
            raise
        return False
    inputs = read_arrays(folder, "input")
    with prepared:
        outputs = prepared.run(*(inputs[index] for index in left))
    for got, wanted in zip(outputs, read_arrays(folder, "output"), strict=True):
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
        if wanted.dtype.kind == "f":
            np.testing.assert_allclose(got, wanted, rtol=1e-3, atol=1e-6)
        else:
            np.testing.assert_array_equal(got, wanted)
    return True


@pytest.mark.slow
def test_node_tests(client):
    assert FOLDERS, f"{DATA} is missing: install libonnx-testdata"
    passed, wrong = [], {}
    for folder in FOLDERS:
        try:
            passed += [folder] * run_or_refuse(client, folder)
        except (AssertionError, armcld.Error) as error:
            wrong[folder.name] = " ".join(str(error).split())[:200]
    assert not wrong, "\n".join(f"{name}: {fault}" for name, fault in wrong.items())
    print(f"{len(passed)} of {len(FOLDERS)} pass")
    assert sum(folder.parent.name == "node" for folder in passed) >= 550

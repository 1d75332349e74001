"""ONNX's own node tests. Each passes, or is refused for a cause that is listed here."""

import re

import numpy as np
import pytest

import armcld
from harness.onnx_nodes import DATA, FOLDERS, read_arrays, read_test

CAUSES = (
    r"\w+( of the domain \S+)?",
    r"(inputs|outputs) (of type|that are not tensors).*",
    r"\w+ with (STRING|BFLOAT16|UINT64|FLOAT8\w+) tensors",
    r"\w+ in training mode",
    r"\w+ with more than 6 axes",
    r"Range whose 'limit' is not known at load",
    r"MaxPool with its output 1",
    r"Conv(Transpose)? in more than two dimensions",
    r"Scatter\w+ with reduction '(mul|max|min)'",
    r"(Add|Mul) with the attribute '(axis|broadcast)'",
)


def run_or_refuse(client, folder):
    """Whether it ran."""
    model, left = read_test(folder)
    try:
        prepared = client.load_model(model.SerializeToString())
    except armcld.Error as error:
        parts = re.sub(r" \('.*?'( and more)?\)", "", error.message.partition(": ")[2]).split("; ")
        if error.code != "unsupported" or not any(
            re.fullmatch(cause, part) for cause in CAUSES for part in parts
        ):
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
    assert sum(folder.parent.name == "node" for folder in passed) >= 550

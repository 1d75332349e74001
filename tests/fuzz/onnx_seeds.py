"""Writes small ONNX models into a folder: seeded ones, and ONNX's own node tests."""

import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[2] / "client/python"))
sys.path.insert(0, str(Path(__file__).parents[1]))

from harness import onnx_nodes
from harness.onnx_cases import FAMILIES
from harness.onnx_models import numpy_helper, onnx


def write(name, model):
    """Small constants go into lists, whose numbers the mutator changes."""
    for tensor in model.graph.initializer:
        values = {
            onnx.TensorProto.INT64: tensor.int64_data,
            onnx.TensorProto.FLOAT: tensor.float_data,
        }.get(tensor.data_type)
        if values is not None and 0 < len(tensor.raw_data) <= 64:
            values.extend(numpy_helper.to_array(tensor).ravel())
            tensor.ClearField("raw_data")
    if model.ByteSize() < 5000:
        (Path(sys.argv[1]) / name).write_bytes(model.SerializeToString())


for family in FAMILIES:
    for seed in range(10):
        net, *outputs = family(np.random.default_rng(seed))
        write(f"{family.__name__}-{seed}", net.model(*outputs))
for folder in onnx_nodes.FOLDERS:
    write(folder.name, onnx_nodes.read_test(folder)[0])

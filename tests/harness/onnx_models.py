"""Small ONNX models, written with ONNX's own helpers."""

import numpy as np
import pytest

onnx = pytest.importorskip("onnx")
helper = pytest.importorskip("onnx.helper")
numpy_helper = pytest.importorskip("onnx.numpy_helper")
F32 = np.float32
END = 2**63 - 1


def element_type(dtype):
    return numpy_helper.from_array(np.zeros(1, dtype)).data_type


class Net:
    """`net.Relu(x)` adds a node and gives its output's name.

    An operand is a name, None, or a constant. Python's own numbers become float32 or int64.
    """

    def __init__(self, opset=17, outer=None):
        self.opset, self.prefix = opset, f"{outer.fresh()}_" if outer else "t"
        self.nodes, self.constants, self.ports, self.arrays, self.count = [], [], [], [], 0

    def fresh(self):
        self.count += 1
        return f"{self.prefix}{self.count}"

    def input(self, array, shape=None, name=None):
        name, shape = name or self.fresh(), array.shape if shape is None else shape
        self.ports.append(helper.make_tensor_value_info(name, element_type(array.dtype), shape))
        self.arrays.append(array)
        return name

    def name_of(self, operand):
        if operand is None or isinstance(operand, str):
            return operand or ""
        array = np.asarray(operand)
        array = array.astype(F32) if array.dtype == np.float64 else array
        self.constants.append(numpy_helper.from_array(array, self.fresh()))
        return self.constants[-1].name

    def __getattr__(self, op):
        def add(*operands, outputs=1, **attributes):
            names = [self.fresh() for _ in range(outputs)]
            inputs = [self.name_of(operand) for operand in operands]
            self.nodes.append(helper.make_node(op, inputs, names, **attributes))
            return names if outputs > 1 else names[0]

        return add

    def graph(self, *outputs):
        ports = [helper.make_empty_tensor_value_info(name) for name in outputs]
        return helper.make_graph(self.nodes, self.prefix, self.ports, ports, self.constants)

    def model(self, *outputs):
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(self.graph(*outputs), opset_imports=opsets, ir_version=8)

    def file(self, *outputs):
        return self.model(*outputs).SerializeToString()


def noise(rng, *shape, dtype=F32):
    if np.dtype(dtype).kind == "f":
        return rng.normal(size=shape).astype(dtype)
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)

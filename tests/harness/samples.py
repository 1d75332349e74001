"""Tiny graphs and models with known answers, for tests that are not about operators."""

import numpy as np

import armcld

from .tflite_writer import Model


def mirror_graph(shape, dtype="S32"):
    """Reverses the first axis: the answer is array[::-1]."""
    x, y = armcld.Tensor(dtype, shape, name="x"), armcld.Tensor(dtype, name="y")
    graph = armcld.Graph([x], [y])
    zeros, every_axis = [0] * len(shape), 2 ** len(shape) - 1
    graph.add(
        "strided_slice",
        {"input": x},
        {"output": y},
        begin=zeros,
        end=zeros,
        strides=[-1] + [1] * (len(shape) - 1),
        begin_mask=every_axis,
        end_mask=every_axis,
    )
    return graph


def relu_model(shape):
    """A float32 .tflite file: the answer is np.maximum(array, 0)."""
    model = Model()
    model.operator("RELU", [model.input(shape, np.float32)], [model.output(shape, np.float32)])
    return model.serialize()


def copying_model():
    """A float32 .tflite file that multiplies a [1, 4] by the identity, so only rounding shows."""
    model = Model()
    operands = [model.input((1, 4), np.float32), model.constant(np.eye(4, dtype=np.float32))]
    model.operator("FULLY_CONNECTED", operands, [model.output((1, 4), np.float32)])
    return model.serialize()


def ramp(shape, dtype=np.int32, start=0):
    return np.arange(start, start + np.prod(shape)).astype(dtype).reshape(shape)

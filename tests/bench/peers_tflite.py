"""A .tflite file's layers as PyTorch calls, on random fp16 values. It needs the package `tflite`.

Only the time matters, so the peer is spared whatever a model written for it would not do: uneven
padding, quantizing, and an SSD's decoding and NMS.
"""

import functools
import math

import tflite
import torch
from torch.nn import functional

FUSED_ACTIVATIONS = {1: torch.relu_, 2: functional.hardtanh_, 3: torch.nn.ReLU6(inplace=True)}
PLAIN = {
    "ADD": torch.add,
    "SUB": torch.sub,
    "MUL": torch.mul,
    "RELU": torch.relu,
    "LOGISTIC": torch.sigmoid,
    "HARD_SWISH": functional.hardswish,
    "LEAKY_RELU": functional.leaky_relu,
    "SOFTMAX": functools.partial(torch.softmax, dim=-1),
    "ARG_MAX": lambda x, _axis: x.argmax(-1),
    "QUANTIZE": torch.Tensor.detach,
    "DEQUANTIZE": torch.Tensor.detach,
}


def on_planes(function, x, *args, **options):
    """PyTorch names channels first, though they lie last."""
    return function(x.movedim(3, 1), *args, **options).movedim(1, 3)


class Layer:
    """One operator. A method of its name returns the function of its inputs."""

    def __init__(self, model, operator, noise):
        self.model, self.operator, self.noise = model, operator, noise
        code = model.OperatorCodes(operator.OpcodeIndex())
        self.name = tflite.opcode2name(max(code.BuiltinCode(), code.DeprecatedBuiltinCode()))
        self.reads = [index for index in operator.InputsAsNumpy().tolist() if index >= 0]
        self.writes = operator.Outputs(0)
        self.shape = shape_of(model, self.writes)

    def function(self):
        return PLAIN.get(self.name) or getattr(self, self.name.lower())()

    def options(self, kind):
        options, table = kind(), self.operator.BuiltinOptions()
        options.Init(table.Bytes, table.Pos)
        return options

    def integers(self, place):
        tensor = self.model.Subgraphs(0).Tensors(self.reads[place])
        return self.model.Buffers(tensor.Buffer()).DataAsNumpy().view("<i4").tolist()

    def sliding(self, function, options, extent, *args, **more):
        stride = options.StrideH(), options.StrideW()
        sides = zip(shape_of(self.model, self.reads[0])[1:3], self.shape[1:3], strict=True)
        padding = [
            max(0, math.ceil(((made - 1) * step + size - given) / 2))
            for (given, made), step, size in zip(sides, stride, extent, strict=True)
        ]
        activation = FUSED_ACTIVATIONS.get(options.FusedActivationFunction(), lambda x: x)
        more |= {"stride": stride, "padding": padding}
        _, height, width, _ = self.shape
        return lambda x, *_: activation(on_planes(function, x, *args, **more))[:, :height, :width]

    def convolution(self, kind, group_channels):
        options, window = self.options(kind), shape_of(self.model, self.reads[1])[1:3]
        dilation = options.DilationHFactor(), options.DilationWFactor()
        extent = [(size - 1) * gap + 1 for size, gap in zip(window, dilation, strict=True)]
        weights = self.noise([self.shape[3], *window, group_channels]).movedim(3, 1) / 16
        groups = shape_of(self.model, self.reads[0])[3] // group_channels
        bias = self.noise(self.shape[3:])
        return self.sliding(
            functional.conv2d, options, extent, weights, bias, dilation=dilation, groups=groups
        )

    def conv_2d(self):
        return self.convolution(tflite.Conv2DOptions, shape_of(self.model, self.reads[1])[3])

    def depthwise_conv_2d(self):
        return self.convolution(tflite.DepthwiseConv2DOptions, 1)

    def pooling(self, function):
        options = self.options(tflite.Pool2DOptions)
        window = options.FilterHeight(), options.FilterWidth()
        return self.sliding(function, options, window, window)

    def max_pool_2d(self):
        return self.pooling(functional.max_pool2d)

    def average_pool_2d(self):
        return self.mean() if self.shape[1:3] == [1, 1] else self.pooling(functional.avg_pool2d)

    def mean(self):
        return lambda x, *_: x.mean(dim=(1, 2)).view(self.shape)

    def fully_connected(self):
        return lambda x, weights, *_: (x.reshape(-1, weights.size(1)) @ weights.T).view(self.shape)

    def prelu(self):
        return lambda x, slopes: on_planes(functional.prelu, x, slopes.flatten())

    def resize_bilinear(self, mode="bilinear"):
        return lambda x, _: on_planes(functional.interpolate, x, self.shape[1:3], mode=mode)

    def resize_nearest_neighbor(self):
        return self.resize_bilinear("nearest")

    def concatenation(self):
        axis = self.options(tflite.ConcatenationOptions).Axis()
        return lambda *parts: torch.cat(parts, dim=axis)

    def pad(self):
        flat = self.integers(1)
        innermost_first = [side for at in range(len(flat), 0, -2) for side in flat[at - 2 : at]]
        return lambda x, _: functional.pad(x, innermost_first)

    def reshape(self):
        return lambda x, *_: x.reshape(self.shape)

    def strided_slice(self):
        return lambda x, *_: x[tuple(slice(size) for size in self.shape)]

    def transpose(self):
        order = self.integers(1)
        return lambda x, _: x.permute(*order)

    squeeze = reshape


def shape_of(model, index):
    tensor = model.Subgraphs(0).Tensors(index)
    return [tensor.Shape(axis) for axis in range(tensor.ShapeLength())]


def network(path, device="cuda"):
    """A function that runs the model once, and leaves its results on the device."""
    model = tflite.Model.GetRootAs(path.read_bytes())
    graph, noise = (
        model.Subgraphs(0),
        functools.partial(torch.randn, device=device, dtype=torch.half),
    )
    layers = [Layer(model, graph.Operators(at), noise) for at in range(graph.OperatorsLength())]
    steps = [(layer, layer.function()) for layer in layers if layer.name != "CUSTOM"]
    sources = {index for layer, _ in steps for index in layer.reads}
    sources -= {layer.writes for layer, _ in steps}
    values = {index: noise(shape_of(model, index)) for index in sources}

    def run():
        for layer, function in steps:
            values[layer.writes] = function(*(values[index] for index in layer.reads))
            assert list(values[layer.writes].shape) == layer.shape, layer.name

    return run

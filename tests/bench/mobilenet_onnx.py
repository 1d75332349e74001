"""MobileNetV2 with seeded int8 weights as a QDQ model, in PyTorch's layout."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

# Expansion, channels, blocks and the first one's stride.
STAGES = (
    (1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1), (6, 160, 3, 2),
    (6, 320, 1, 1),
)  # fmt: skip
CLASSES = 1001


class Network:
    def __init__(self):
        self.nodes, self.constants, self.rng = [], [], np.random.default_rng(0)

    def node(self, op, *inputs, **attributes):
        names = [one if isinstance(one, str) else self.constant(one) for one in inputs]
        self.nodes.append(helper.make_node(op, names, [f"n{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def constant(self, value):
        self.constants.append(numpy_helper.from_array(np.asarray(value), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def real(self, stored, zero_point=0):
        return self.node("DequantizeLinear", stored, np.float32(0.025), np.int8(zero_point))

    def rounded(self, real, zero_point=0):
        stored = self.node("QuantizeLinear", real, np.float32(0.025), np.int8(zero_point))
        return self.real(stored, zero_point)

    def convolve(self, x, inputs, outputs, size=1, stride=1, groups=1, rectifies=True):
        weights = self.rng.integers(-127, 128, (outputs, inputs // groups, size, size), np.int8)
        scales = np.float32(self.rng.uniform(0.01, 0.02, outputs) / weights[0].size ** 0.5)
        bias = self.rng.integers(-2000, 2000, outputs, np.int32)
        x = self.node(
            "Conv",
            x,
            self.node("DequantizeLinear", weights, scales, np.zeros(outputs, np.int8), axis=0),
            self.node("DequantizeLinear", bias, scales * np.float32(0.025), axis=0),
            group=groups,
            strides=[stride] * 2,
            pads=[size // 2] * 4,
        )
        if rectifies:
            x = self.node("Clip", x, np.float32(0), np.float32(6))
        return self.rounded(x, -128 * rectifies)


def model_bytes():
    net, channels = Network(), 32
    x = net.convolve(net.real("image"), 3, channels, 3, 2)
    for expansion, outputs, blocks, first_stride in STAGES:
        for stride in [first_stride] + [1] * (blocks - 1):
            wide = channels * expansion
            y = net.convolve(x, channels, wide) if expansion > 1 else x
            y = net.convolve(y, wide, wide, 3, stride, wide)
            y = net.convolve(y, wide, outputs, rectifies=False)
            x = net.rounded(net.node("Add", x, y)) if outputs == channels else y
            channels = outputs
    x = net.rounded(net.node("GlobalAveragePool", net.convolve(x, channels, 1280)), -128)
    x = net.node("Flatten", net.convolve(x, 1280, CLASSES, rectifies=False))
    graph = helper.make_graph(
        net.nodes,
        "mobilenet_v2",
        [helper.make_tensor_value_info("image", TensorProto.INT8, (1, 3, 224, 224))],
        [helper.make_tensor_value_info(net.node("Softmax", x), TensorProto.FLOAT, (1, CLASSES))],
        net.constants,
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)])
    onnx.checker.check_model(model)
    return model.SerializeToString()

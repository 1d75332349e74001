"""A few fixed cases, for tests that are about something else than arithmetic."""

import hashlib

import numpy as np


def noise(seed, shape, dtype=np.uint8):
    """Unlike NumPy's generators, the same for ever."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    return np.frombuffer(hashlib.shake_128(seed.encode()).digest(size), dtype).reshape(shape)


def tensor(data, dtype, scale, zero_point=0):
    quantization = {"scale": scale, "zero_point": zero_point}
    return {"dtype": dtype, "shape": list(data.shape), "data": data, **quantization}


def linear_case(op, shapes, output_scale, channel_axis=-1, **params):
    inputs = {}
    for (role, shape), zero_point in zip(shapes.items(), (121, 132), strict=True):
        data = noise(role, shape).copy()
        data.flat[::7], data.flat[::11] = 0, 255
        inputs[role] = tensor(data, "QASYMM8", 0.02, zero_point)
    bias = noise("bias", (shape[channel_axis],), "<i2").astype(np.int32)
    inputs["bias"] = {"dtype": "S32", "shape": list(bias.shape), "data": bias}
    output = {"dtype": "QASYMM8", "scale": output_scale, "zero_point": 125}
    return {"op": op, "params": params, "inputs": inputs, "outputs": {"output": output}}


def proposal_case():
    anchors = np.array([[-64, -64, 64, 64], [-128, -48, 128, 48], [-56, -160, 56, 160]], np.int16)
    scores = {"dtype": "QASYMM8", "scale": 1 / 256, "zero_point": 0}
    boxes = {"dtype": "QASYMM16", "scale": 0.125, "zero_point": 0}
    return {
        "op": "generate_proposals",
        "params": {
            "convention": "caffe2",
            "layout": "NHWC",
            "stride": (8, 8),
            "pre_nms_top_n": 80,
            "post_nms_top_n": 60,
            "iou_threshold": 0.25,
            "min_size": 8,
            "image_scale": 1,
            "correct_transform_coords": False,
        },
        "inputs": {
            "scores": tensor(noise("scores", (1, 5, 6, 3)), **scores),
            "deltas": tensor(noise("deltas", (1, 5, 6, 12)), "QASYMM8", 1 / 256, 128),
            "anchors": tensor(anchors, "QSYMM16", 0.125),
            "image_info": tensor(np.array([[320, 384]], np.uint16), **boxes),
        },
        "outputs": {"scores": scores, "boxes": boxes, "batch_index": {"dtype": "S32"}},
    }


GEMM = linear_case("gemm_lowp", {"a": (19, 48), "b": (48, 16)}, 0.6)
DEPTHWISE = linear_case(
    "depthwise_conv2d",
    {"input": (1, 5, 7, 16), "weights": (1, 3, 3, 16)},
    0.3,
    depth_multiplier=1,
    layout="NHWC",
    stride=(1, 1),
    dilation=(1, 1),
    padding=[1, 1, 1, 1],
)

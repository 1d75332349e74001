"""Writes the worker's known answers from the references:

PYTHONPATH=client/python:tests python3 -m harness.known_answers >daemon/device/known_answers.c
"""

import hashlib

import numpy as np

import armcld

from .cases import case_graph
from .references import OPERATORS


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


def cases():
    yield linear_case("gemm_lowp", {"a": (19, 48), "b": (48, 16)}, 0.6)
    yield linear_case("gemm_lowp", {"a": (1, 48), "b": (48, 16)}, 0.6)
    shapes = {"input": (1, 5, 7, 16), "weights": (1, 3, 3, 16)}
    window = {"layout": "NHWC", "stride": (1, 1), "dilation": (1, 1), "padding": [1, 1, 1, 1]}
    yield linear_case("depthwise_conv2d", shapes, 0.3, depth_multiplier=1, **window)
    shapes = {"input": (1, 16, 5, 8), "weights": (1, 3, 3, 16)}
    yield linear_case(
        "depthwise_conv2d", shapes, 0.3, depth_multiplier=1, **window | {"layout": "NCHW"}
    )
    yield proposal_case()


def separable_cases():
    """Two blocks. Each case takes the one before it as its input."""
    window = {"layout": "NHWC", "stride": (1, 1), "dilation": (1, 1), "padding_mode": "same"}
    layers = ((16, 16, 3, 0.3), (16, 8, 1, 3), (8, 8, 1, 20), (8, 8, 3, 200), (8, 24, 1, 1500))
    for channels, outputs, size, scale in layers:
        shapes = {"input": (1, 3, 6, channels)}
        if size == 1:
            shapes["weights"] = (outputs, 1, 1, channels)
            yield linear_case("conv2d", shapes, scale, channel_axis=0, **window)
        else:
            shapes["weights"] = (1, size, size, channels)
            yield linear_case("depthwise_conv2d", shapes, scale, depth_multiplier=1, **window)


def graph_and_answer(first, *others):
    graph, _ = case_graph({**first, "constant": list(first["inputs"])})
    last, outputs = first, OPERATORS[first["op"]][1](first)
    for case in others:
        given = last["outputs"]["output"] | {"data": outputs["output"]}
        last = case | {"inputs": case["inputs"] | {"input": case["inputs"]["input"] | given}}
        outputs = OPERATORS[last["op"]][1](last)
        inputs = {role: armcld.Tensor(**last["inputs"][role]) for role in ("weights", "bias")}
        made = armcld.Tensor(**last["outputs"]["output"])
        graph.add(
            last["op"], {"input": graph.outputs[-1], **inputs}, {"output": made}, **last["params"]
        )
        graph.outputs[:] = [made]
    answer = b"".join(
        np.asarray(outputs[role]).astype(made.storage).tobytes()
        for role, made in zip(last["outputs"], graph.outputs, strict=True)
    )
    return graph, answer


def literal(data):
    rows = (data[at : at + 23] for at in range(0, len(data), 23))
    lines = ['     "' + "".join(f"\\x{byte:02x}" for byte in row) + '"' for row in rows]
    return "\n".join(lines) + f",\n     {len(data)}"


def source():
    entries = []
    for chain in [*([case] for case in cases()), list(separable_cases())]:
        graph, answer = graph_and_answer(*chain)
        entries.append(
            f'    {{"{chain[0]["op"]}",\n{literal(graph.serialize())},\n{literal(answer)}}},'
        )
    return "\n".join(
        [
            "// Written by tests/harness/known_answers.py.",
            '#include "daemon/device/known_answers.h"\n',
            "// clang-format off",
            "const struct known_answer known_answers[] = {",
            *entries,
            "    {0},\n};\n",
        ]
    )


if __name__ == "__main__":
    print(source(), end="")

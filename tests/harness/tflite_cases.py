"""Writes a tensor operator's case as a .tflite model of one operator."""

import numpy as np

import armcld

from . import tflite_writer as writer
from .tflite_writer import ints

ACTIVATIONS = ("none", "relu", "relu1", "relu6")
NAMES = {"average_pool2d": "AVERAGE_POOL_2D", "max_pool2d": "MAX_POOL_2D"}
# What the interpreter takes beside the 8-bit quantized types and F32.
OTHER_DTYPES = {
    "arg_max": ("S32", "S64", "U8", "S8"),
    "concatenation": ("S32", "S64", "U8"),
    "dequantize": ("F16", "QSYMM16", "QSYMM8_PER_CHANNEL"),
    "pad": ("S32", "S64"),
    "quantize": ("QSYMM16",),
    "reshape": ("S32", "S64", "S16"),
    "resize_bilinear": ("U8", "S8"),
    "strided_slice": ("S32", "S64", "S16"),
    "transpose": ("S32", "S64", "S16"),
}


def _specs(case):
    for role, value in case["inputs"].items():
        for spec in value if isinstance(value, list) else [value]:
            yield role, spec


def is_expressible(case):
    op, params = case["op"], case["params"]
    dtypes = [spec["dtype"] for _, spec in _specs(case)] + [case["outputs"]["output"]["dtype"]]
    known = ("F32", "QASYMM8", "QASYMM8_SIGNED", *OTHER_DTYPES.get(op, ()))
    return not (
        case.get("beyond_tflite")
        or "clamp" in params
        or params.get("padding_mode") == "explicit"
        or any(dtype not in known for dtype in dtypes)
        or (op == "dequantize" and (dtypes[0] == "F32" or dtypes[1] != "F32"))
        or (op == "quantize" and "QSYMM16" in dtypes and "F32" not in dtypes)
    )


def _parameters(case):
    """The inputs that hold parameters, and the options."""
    op, params = case["op"], dict(case["params"])
    if "activation" in params:
        params["fused_activation_function"] = ACTIVATIONS.index(params.pop("activation"))
    if op in NAMES:
        params["padding"] = writer.VALID * (params.pop("padding_mode") == "valid")
        params["filter_height"], params["filter_width"] = params.pop("size")
        params["stride_h"], params["stride_w"] = params.pop("stride")
        return [], params
    if op == "squeeze":
        return [], {"squeeze_dims": params["axes"]}
    if op == "pad":
        return [ints(params["padding"]).reshape(-1, 2)], {}
    if op == "arg_max":
        wide = case["outputs"]["output"]["dtype"] == "S64"
        return [ints(params["axis"])], {"output_type": writer.TYPES["int64" if wide else "int32"]}
    keys = ("begin", "end", "strides", "shape", "permutation", "output_size", "axes")
    return [ints(params.pop(key)) for key in keys if key in params], params


def model_of(case, output_shape):
    """The model's bytes, and the arrays to run it on."""
    model, operands, arrays = writer.Model(), [], []
    for role, spec in _specs(case):
        quantization = {key: spec[key] for key in ("scale", "zero_point", "axis") if key in spec}
        data = np.asarray(spec["data"])
        if role in case.get("constant", ()) and data.size:
            operands.append(model.constant(data, **quantization))
        else:
            operands.append(model.input(data.shape, data.dtype, **quantization))
            arrays.append(data)
    spec = case["outputs"]["output"]
    storage = armcld.Tensor(spec["dtype"]).storage
    output = model.output(output_shape, storage, spec.get("scale"), spec.get("zero_point", 0))
    parameters, options = _parameters(case)
    name = NAMES.get(case["op"], case["op"].upper())
    model.operator(name, operands + parameters, [output], **options)
    return model.serialize(), arrays

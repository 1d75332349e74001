"""Writes an operator's case as a .tflite model of one operator."""

import numpy as np

import armcld

from . import tflite_writer as writer
from .tflite_writer import ints

ACTIVATIONS = ("none", "relu", "relu1", "relu6")
NAMES = {
    "average_pool2d": "AVERAGE_POOL_2D",
    "max_pool2d": "MAX_POOL_2D",
    "batch_to_space": "BATCH_TO_SPACE_ND",
    "space_to_batch": "SPACE_TO_BATCH_ND",
    "select": "SELECT_V2",
    "top_k": "TOPK_V2",
}
# Operators that TensorFlow Lite has no builtin for.
LACKING = ("erf", "quantize_to_even", "look_up", "scatter_update", "class_nms")
CLAMPS = {(-1, 1): "RELU_N1_TO_1", (0, 1): "RELU_0_TO_1"}

# What the interpreter's kernels take, where it is not just F32 and the 8-bit quantized types.
REAL = "F32 QASYMM8 QASYMM8_SIGNED"
DTYPES_BY_KIND = {
    "F32": "sqrt square sin cos floor ceil round",
    "F32 S32": "sign pow",
    "F32 S32 S64": "neg",
    "F32 QASYMM8_SIGNED": "elu exp log rsqrt batch_matmul",
    "F32 QASYMM8_SIGNED S32": "abs squared_difference",
    "F32 QASYMM8_SIGNED S8 S32": "floor_div",
    "F32 QASYMM8_SIGNED S8 S32 S64": "floor_mod",
    "F32 QASYMM8_SIGNED S32 S64": "reduce_prod",
    "F32 QASYMM8 S32": "div",
    "F32 QASYMM8 S32 S64": "sum",  # it sums int8 as if it were uint8
    "F32 F16 U8 S8 U16 S16 U32 S32 S64 BOOL": "cast",
    f"{REAL} S32 S64": "add sub mul mean pad top_k space_to_batch batch_to_space",
    f"{REAL} S32 S64 U8 S8": "minimum maximum",
    f"{REAL} S32 S64 U8": "concatenation",
    f"{REAL} S32 S64 U8 S8 BOOL": "arg_max arg_min",
    f"{REAL} S32 S64 S16": "reshape strided_slice transpose gather gather_nd",
    f"{REAL} S32 S64 BOOL": "equal not_equal less less_equal greater greater_equal logical_and "
    "logical_or logical_not select tile scatter_nd reduce_max reduce_min",
    f"{REAL} S32 QSYMM8_PER_CHANNEL": "transpose_conv2d non_max_suppression",
    f"{REAL} F16 QSYMM16 QSYMM8_PER_CHANNEL": "dequantize",
    f"{REAL} QSYMM16": "quantize",
    f"{REAL} U8 S8": "resize_bilinear",
}
DTYPES = {op: dtypes for dtypes, ops in DTYPES_BY_KIND.items() for op in ops.split()}


def _specs(case):
    for role, value in case["inputs"].items():
        for spec in value if isinstance(value, list) else [value]:
            yield role, spec


def is_expressible(case):
    op, params = case["op"], case["params"]
    dtypes = [spec["dtype"] for _, spec in (*_specs(case), *case["outputs"].items())]
    return not (
        case.get("beyond_tflite")
        or ("clamp" in params and (op != "clamp" or tuple(params["clamp"]) not in CLAMPS))
        or params.get("padding_mode") == "explicit"
        or any(dtype not in DTYPES.get(op, REAL).split() for dtype in dtypes)
        or (op == "dequantize" and (dtypes[0] == "F32" or dtypes[1] != "F32"))
        or (op == "quantize" and "QSYMM16" in dtypes and "F32" not in dtypes)
    )


def _transposed_convolution(case, operands, params, shape):
    source, weights, *bias = operands
    options = {key: params[key] for key in params if key == "fused_activation_function"}
    options["stride_h"], options["stride_w"] = params["stride"]
    options["padding"] = writer.SAME if case["is_same"] else writer.VALID
    return "TRANSPOSE_CONV", [ints(shape), weights, source, *bias], options


def _operator(case, operands, shape):
    """Its name, its inputs with those that hold parameters, and its options."""
    op, params = case["op"], dict(case["params"])
    name = NAMES.get(op, op.upper())
    if "activation" in params:
        params["fused_activation_function"] = ACTIVATIONS.index(params.pop("activation"))
    if op == "transpose_conv2d":
        return _transposed_convolution(case, operands, params, shape)
    if op.endswith("pool2d"):
        params["padding"] = writer.VALID * (params.pop("padding_mode") == "valid")
        params["filter_height"], params["filter_width"] = params.pop("size")
        params["stride_h"], params["stride_w"] = params.pop("stride")
    elif op == "squeeze":
        params = {"squeeze_dims": params["axes"]}
    elif op == "clamp":
        name = CLAMPS[tuple(params.pop("clamp"))]
    elif op == "batch_matmul":
        params = {"adj_x": params["transpose_a"], "adj_y": params["transpose_b"]}
    elif op == "pad":
        operands.insert(1, ints(params.pop("padding")).reshape(-1, 2))
        name = "MIRROR_PAD" if params else "PADV2" if len(operands) > 2 else name
        params = {"mode": params["fill"] == "symmetric"} if params else {}
    elif "block" in params:
        operands += [ints(params.pop("block")), ints(params.pop("padding")).reshape(-1, 2)]
    elif op.startswith("arg_"):
        wide = case["outputs"]["output"]["dtype"] == "S64"
        operands.append(ints(params.pop("axis")))
        params["output_type"] = writer.TYPES["int64" if wide else "int32"]
    elif op == "non_max_suppression":
        most, *reals = params.values()
        operands += [np.array(most, np.int32), *(np.array(real, np.float32) for real in reals)]
        name, params = "NON_MAX_SUPPRESSION_V5", {}
    elif op.startswith("reduce_m") and case["outputs"]["output"]["dtype"] == "BOOL":
        name = "REDUCE_ANY" if op == "reduce_max" else "REDUCE_ALL"
    keys = (
        "begin",
        "end",
        "strides",
        "shape",
        "permutation",
        "output_size",
        "axes",
        "multiples",
        "k",
    )
    return name, operands + [ints(params.pop(key)) for key in keys if key in params], params


def model_of(case, results):
    """The model's bytes, and the arrays to run it on. `results` give the outputs' shapes."""
    model, operands, outputs, arrays = writer.Model(), [], [], []
    for role, spec in _specs(case):
        quantization = {key: spec[key] for key in ("scale", "zero_point", "axis") if key in spec}
        data = np.asarray(spec["data"])
        if role == "bias" and data.dtype == np.int32:
            quantization["scale"] = case["inputs"]["input"]["scale"] * np.array(
                case["inputs"]["weights"]["scale"]
            )
        if role in case.get("constant", ()) and data.size:
            operands.append(model.constant(data, **quantization))
        else:
            operands.append(model.input(data.shape, data.dtype, **quantization))
            arrays.append(data)
    for role, spec in case["outputs"].items():
        shape, storage = np.shape(results[role]), armcld.Tensor(spec["dtype"]).storage
        outputs.append(model.output(shape, storage, spec.get("scale"), spec.get("zero_point", 0)))
    name, inputs, options = _operator(case, operands, shape)
    model.operator(name, inputs, outputs, **options)
    return model.serialize(), arrays

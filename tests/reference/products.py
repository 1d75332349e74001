"""Random transposed convolutions and batched products."""

import numpy as np

from . import linear
from . import tensor_math as tm
from .elementwise import broadcast_operand
from .tensor_math import REAL

TOLERANCE = {"output": {"abs": 1e-3, "rel": 1e-5}}


def finished(case, source, weights, depth):
    """Gives the output a scale that suits the sums."""
    output = case["outputs"]["output"]
    case["large"] = source["data"].size * depth > 20000
    if source["dtype"] == "F32":
        return case | {"tolerance": TOLERANCE}
    output["scale"] = float(
        np.float32(source["scale"] * np.max(weights["scale"]) * 150 * depth**0.5)
    )
    case["params"]["multiplier_precision"] = "tflite"
    return case


def transposed_cases(rng):
    for number, dtype in enumerate(REAL * 10):
        size, stride = rng.integers(1, 6, 2).tolist(), rng.integers(1, 4, 2).tolist()
        channels, columns = tm.pick(rng, (3, 8, 16, 48)), tm.pick(rng, (1, 5, 16, 40))
        output_size = [int(side + rng.integers(9)) for side in size]
        is_same = tm.coin(rng)
        sides, padding = [], []
        for k, step, whole in zip(size, stride, output_size, strict=True):
            sides.append(-(-whole // step) if is_same else (whole - k) // step + 1)
            padding.append(max((sides[-1] - 1) * step + k - whole, 0) // 2)
        source = tm.filled(rng, tm.encoding(rng, dtype), [1 + number % 2, *sides, channels])
        spec = tm.encoding(rng, dtype)
        if dtype == linear.S8:
            scales = rng.uniform(0.01, 0.02, columns).astype(np.float32).tolist()
            spec = {"dtype": linear.PER_CHANNEL, "scale": scales, "axis": 0}
        inputs = {"input": source, "weights": tm.filled(rng, spec, [columns, *size, channels])}
        if number % 4:
            inputs["bias"] = tm.given(
                {"dtype": "F32" if dtype == "F32" else "S32"}, rng.integers(-999, 999, columns)
            )
        case = tm.make_case(
            "transpose_conv2d",
            inputs,
            tm.encoding(rng, dtype),
            stride=stride,
            padding=padding,
            output_size=output_size,
            activation=tm.pick(rng, ("none", "none", "relu")),
        )
        case |= {"is_same": is_same, "constant": ["weights", "bias"] * (number % 5 > 0)}
        yield finished(case, source, spec, channels * 2)


def matmul_cases(rng):
    for number, dtype in enumerate(REAL * 8):
        batch = rng.integers(1, 4, number // 3 % 4).tolist()
        rows, depth, columns = (tm.pick(rng, (1, 5, 16, 33, 64)) for _ in range(3))
        params, inputs = {}, {}
        for role, matrix in (("a", [rows, depth]), ("b", [depth, columns])):
            turned = params[f"transpose_{role}"] = tm.coin(rng)
            shape = broadcast_operand(rng, batch) + (matrix[::-1] if turned else matrix)
            inputs[role] = tm.filled(rng, tm.encoding(rng, dtype), shape)
        case = tm.make_case("batch_matmul", inputs, tm.encoding(rng, dtype), **params)
        # There the interpreter merges the batch into the rows before it transposes.
        case["beyond_tflite"] = params["transpose_a"] and inputs["b"]["shape"][-3:-2] == [1]
        yield finished(case | {"constant": ["b"] * tm.coin(rng)}, *inputs.values(), depth)


OPERATORS = {
    "transpose_conv2d": (transposed_cases, linear.transpose_conv2d),
    "batch_matmul": (matmul_cases, linear.batch_matmul),
}

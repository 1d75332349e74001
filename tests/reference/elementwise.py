"""Activations, conversions, and the operators that broadcast."""

import functools

import numpy as np

from . import tensor_math as tm
from .tensor_math import BYTES, F32, REAL


def unary_cases(op, rng):
    for number in range(18):
        dtype = REAL[number % 3]
        source = tm.filled(rng, tm.encoding(rng, dtype), tm.random_shape(rng, number % 5))
        output = tm.encoding(rng, dtype)
        if dtype in BYTES:
            lowest = np.iinfo(tm.storage(dtype)).min
            if number >= 6:
                every_value = np.arange(261).astype(source["data"].dtype).reshape(9, 29)
                source |= {"shape": [9, 29], "data": every_value}
            if op == "logistic":
                output |= {"scale": 1 / 256, "zero_point": lowest}
            elif op == "tanh":
                output |= {"scale": 1 / 128, "zero_point": lowest + 128}
        params = {"alpha": tm.pick(rng, (0.2, 0.01, -0.5, 1.5, 0.0))} if op == "leaky_relu" else {}
        yield tm.inexact(tm.make_case(op, source, output, **params))


def real_function(op, x, params):
    x = x.astype(np.float64)
    return {
        "logistic": lambda: 1 / (1 + np.exp(-x)),
        "tanh": lambda: np.tanh(x),
        "hard_swish": lambda: x * np.clip(x + 3, 0, 6) / 6,
        "relu": lambda: np.maximum(x, 0),
        "relu6": lambda: np.clip(x, 0, 6),
        "leaky_relu": lambda: np.where(x > 0, x, x * F32(params["alpha"])),
    }[op]()


def quantized_hard_swish(steps, input_scale, output_scale):
    def times(x, mantissa):
        return (x * min((mantissa + 2**15) // 2**16, 2**15 - 1) + 2**14) // 2**15

    def saturate(x):
        return np.clip(x, -(2**15), 2**15 - 1)

    fine = steps * 128
    mantissa, exponent = tm.split(input_scale / F32(128) / F32(3 / 32768))
    if exponent > 0:
        gate = saturate(2 * times(saturate(fine * 2 ** (exponent - 1)), mantissa))
    else:
        gate = tm.divide_by_power(times(fine, mantissa), -exponent)
    mantissa, exponent = tm.split(input_scale / F32(128) / output_scale)
    product = np.trunc((gate + 2**15) // 2 * times(fine, mantissa) / 2**15)
    return tm.divide_by_power(product, -exponent)


def unary(case):
    op = case["op"]
    source, output, params = tm.ports(case)
    if source["dtype"] == "F32":
        return tm.finish(real_function(op, source["data"], params), output)
    steps, before, after = tm.centred(source), tm.scale_of(source), tm.scale_of(output)
    if op in ("logistic", "tanh"):
        x = (steps.astype(F32) * before).astype(np.float64)
        real = F32(1) / (F32(1) + np.exp(-x).astype(F32)) if op == "logistic" else np.tanh(x)
        real = real.astype(F32)
        return tm.finish(tm.away(real * (F32(1) / after)), output)
    if op == "hard_swish":
        return tm.finish(quantized_hard_swish(steps, before, after), output)
    same = tm.rescale(steps, before / after)
    if op == "leaky_relu":
        leak = tm.rescale(steps, before * F32(params["alpha"]) / after)
        return tm.finish(np.where(steps < 0, leak, same), output)
    return tm.finish(same, output, {"activation": op})


PER_TENSOR = (*BYTES, "QSYMM16", "QASYMM16")


def quantize_cases(rng):
    for before in ("F32", "F16", *PER_TENSOR):
        for after in PER_TENSOR:
            source = tm.filled(rng, tm.encoding(rng, before), [3, int(rng.integers(1, 120))])
            yield tm.make_case("quantize", source, tm.encoding(rng, after))
    yield from rounding_cases("quantize", rng)


def rounding_cases(op, rng):
    for after in BYTES * 2:
        output = tm.encoding(rng, after)
        ties = ((np.arange(-150, 150) + 0.5) * output["scale"]).astype(F32)
        data = np.stack([np.nextafter(ties, F32(-99)), ties, np.nextafter(ties, F32(99))])
        case = tm.make_case(op, {"dtype": "F32", "shape": [3, 300], "data": data}, output)
        yield case | {"beyond_tflite": op != "quantize"}
    data = np.array([np.nan, np.inf, -np.inf, 1e30, -1e30, 1e-40], F32)
    extremes = {"dtype": "F32", "shape": [6], "data": data}
    yield tm.make_case(op, extremes, tm.encoding(rng, "QASYMM8")) | {"beyond_tflite": True}


def quantize(case):
    source, output, _ = tm.ports(case)
    if source["data"].dtype.kind == "f":
        steps = np.nan_to_num(source["data"].astype(F32) / tm.scale_of(output))
        return tm.finish((tm.away if case["op"] == "quantize" else np.rint)(steps), output)
    return tm.finish(tm.rescale(tm.centred(source), source["scale"] / output["scale"]), output)


def dequantize_cases(rng):
    for after in ("F32", "F16"):
        for before in ("F32", "F16", *PER_TENSOR):
            source = tm.filled(rng, tm.encoding(rng, before), [3, int(rng.integers(1, 120))])
            case = tm.make_case("dequantize", source, {"dtype": after})
            yield case | {"constant": ["input"] * tm.coin(rng)}
    for axis, size in enumerate((2, 5, 3)):
        scales = rng.uniform(0.01, 1, size).astype(F32).tolist()
        spec = {"dtype": "QSYMM8_PER_CHANNEL", "scale": scales, "axis": axis}
        yield tm.make_case("dequantize", tm.filled(rng, spec, [2, 5, 3]), {"dtype": "F32"})
        sums = tm.filled(rng, spec | {"dtype": "S32"}, [2, 5, 3])
        yield tm.make_case("dequantize", sums, {"dtype": "F32"}) | {"beyond_tflite": True}


def dequantize(case):
    source, output, _ = tm.ports(case)
    if source["data"].dtype.kind == "f":
        return tm.finish(source["data"], output)
    shape = [-1 if axis == source.get("axis") else 1 for axis in range(len(source["shape"]))]
    scales = np.array(source["scale"], F32).reshape(shape)
    return tm.finish(tm.centred(source).astype(F32) * scales, output)


def broadcast_operand(rng, shape):
    kept = [size if rng.integers(3) else 1 for size in shape]
    return kept[rng.integers(len(shape) + 1) :] if tm.coin(rng) else kept


def binary_cases(op, rng):
    roles = ("input", "alpha") if op == "prelu" else ("a", "b")
    for number in range(33):
        dtype = REAL[number % 3]
        shape = tm.random_shape(rng, number % (5 if op == "prelu" else 7), most=3)
        shapes = [shape, broadcast_operand(rng, shape)]
        if number >= 27:
            shapes = [[2, 3, 11, 13]] * 2
        elif op != "prelu" and tm.coin(rng):
            shapes = [shapes[1], broadcast_operand(rng, shape)]
        inputs = {
            role: tm.filled(rng, tm.encoding(rng, dtype, 0.005, 0.1), operand)
            for role, operand in zip(roles, shapes, strict=True)
        }
        params = {} if op == "prelu" else tm.random_activation(rng)
        case = tm.make_case(op, inputs, tm.encoding(rng, dtype, 0.02, 0.2), **params)
        yield tm.inexact(case) | {"constant": [roles[1]] * tm.coin(rng)}
        if dtype in BYTES and op != "prelu" and number % 2:
            yield case | {"params": params | {"ties_to_even": True}, "beyond_tflite": True}
    for dtype in tm.WIDE * 3 * (op != "prelu"):
        a, b = (
            tm.given({"dtype": dtype}, rng.integers(-9999, 9999, shape)) for shape in ([3, 5], [5])
        )
        yield tm.make_case(
            op, {"a": a, "b": b}, {"dtype": dtype}, activation=tm.pick(rng, tm.ACTIVATIONS)
        )
    empty = {role: tm.filled(rng, {"dtype": "F32"}, [0, 3]) for role in roles}
    yield tm.make_case(op, empty, {"dtype": "F32"})


def by_ratios(op, a, b, output):
    def fused(x, y, z):
        return (np.longdouble(x) * y + z).astype(F32)

    scales, offset = [tm.scale_of(spec) for spec in (a, b, output)], F32(output["zero_point"])
    if op == "mul":
        return (tm.centred(a) * tm.centred(b)).astype(F32) * (
            scales[0] * scales[1] / scales[2]
        ) + offset
    first, second = scales[0] / scales[2], scales[1] / scales[2] * F32(1 if op == "add" else -1)
    offset -= fused(first, a["zero_point"], second * F32(b["zero_point"]))
    return fused(a["data"], first, fused(b["data"], second, offset))


def binary(case):
    op, output = case["op"], case["outputs"]["output"]
    a, b = case["inputs"].values()
    if output["dtype"] not in BYTES:
        x, y = a["data"], b["data"]
        result = {"add": x + y, "sub": x - y, "mul": x * y, "prelu": np.where(x < 0, x * y, x)}[op]
        return tm.finish(result, output, case["params"])
    x, y = tm.centred(a), tm.centred(b)
    if case["params"].get("ties_to_even"):
        steps = np.rint(by_ratios(op, a, b, output)) - output["zero_point"]
        return tm.finish(steps, output, case["params"])
    if op in ("add", "sub"):
        common = 2 * max(a["scale"], b["scale"])
        x = tm.rescale(x * 2**20, a["scale"] / common)
        y = tm.rescale(y * 2**20, b["scale"] / common)
        result = tm.rescale(x + y if op == "add" else x - y, common / 2**20 / output["scale"])
    else:
        result = tm.rescale(x * y, tm.scale_of(a) * tm.scale_of(b) / tm.scale_of(output))
    if op == "prelu":
        result = np.where(x < 0, result, tm.rescale(x, tm.scale_of(a) / tm.scale_of(output)))
    return tm.finish(result, output, case["params"])


def look_up_cases(rng):
    for before, after in zip((*BYTES, "U8", "S8"), ("S8", *BYTES, "U8"), strict=True):
        output = tm.encoding(rng, after)
        source = tm.filled(rng, tm.encoding(rng, before), [3, int(rng.integers(1, 400))])
        yield tm.make_case(
            "look_up", {"input": source, "table": tm.filled(rng, output, [256])}, output
        )


def look_up(case):
    source, table = case["inputs"].values()
    return {"output": table["data"][source["data"].view(np.uint8)]}


UNARY = ("logistic", "tanh", "hard_swish", "relu", "relu6", "leaky_relu")
OPERATORS = {
    **{op: (functools.partial(unary_cases, op), unary) for op in UNARY},
    **{op: (functools.partial(binary_cases, op), binary) for op in ("add", "sub", "mul", "prelu")},
    "quantize": (quantize_cases, quantize),
    "quantize_to_even": (functools.partial(rounding_cases, "quantize_to_even"), quantize),
    "look_up": (look_up_cases, look_up),
    "dequantize": (dequantize_cases, dequantize),
}

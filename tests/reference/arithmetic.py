"""Mathematical functions, comparisons, logic and casts."""

import functools
import math

import numpy as np

from . import tensor_math as tm
from .elementwise import broadcast_operand
from .tensor_math import BYTES, F32, MOVABLE, REAL, WIDE


def gelu(x, approximate=False):
    if approximate:
        return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
    return x / 2 * np.vectorize(math.erfc, otypes=[float])(-x / math.sqrt(2))


FUNCTIONS = {
    "clamp": lambda x, clamp: np.clip(x, *clamp),
    "elu": lambda x: np.where(x < 0, np.expm1(x), x),
    "gelu": gelu,
    "neg": np.negative,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "round": np.rint,
    "erf": lambda x: np.vectorize(math.erf)(x).astype(x.dtype),
    **{op: getattr(np, op) for op in ("abs", "sign", "square", "sqrt", "exp", "log")},
    **{op: getattr(np, op) for op in ("sin", "cos", "floor", "ceil")},
}
NEEDS_POSITIVE = ("sqrt", "rsqrt", "log")


def function_cases(op, rng):
    for number, dtype in enumerate(REAL * 5 + WIDE * (op in ("neg", "abs", "sign", "square"))):
        spec = tm.encoding(rng, dtype, 0.01, 0.1)
        source = tm.filled(rng, spec, tm.random_shape(rng, number % 5))
        if dtype in BYTES:
            source = tm.given(spec, np.arange(259).reshape(7, 37))
        elif number == 2:
            source = tm.given(spec, np.arange(-20, 21) / 2)
        if op in NEEDS_POSITIVE:
            data = source["data"]
            source["data"] = (
                np.abs(data)
                if dtype == "F32"
                else np.maximum(data, spec["zero_point"]).astype(data.dtype)
            )
        params = {"approximate": number % 2 == 1} if op == "gelu" else {}
        if op == "clamp":
            params = {"clamp": [[-1, 1], [0, 1], [-0.3, 4.5], [-1, 1]][number % 4]}
        yield tm.inexact(tm.make_case(op, source, tm.encoding(rng, dtype, 0.01, 0.1), **params))


def inverse_root(x):
    """TensorFlow Lite's 1 / sqrt(x) of one integer, as a mantissa and an exponent."""
    if x <= 1:
        return 2**31 - 1, 0
    exponent = -11
    while x >= 2**29:
        x, exponent = x // 4, exponent - 1
    while x < 2**27:
        x, exponent = x * 4, exponent + 1
    high, y = tm.doubling_high, 2**28
    for _ in range(5):
        y = 8 * (high(y, 3 * 2**27) - high(64 * high(high(y, y), y), (x // 2 + 1) // 2))
    return int(high(y, 1518500250)) * 2 ** max(exponent, 0), min(exponent, 0)


def function(case):
    op = case["op"]
    source, output, params = tm.ports(case)
    if source["dtype"] in WIDE:
        return {"output": FUNCTIONS[op](source["data"])}
    if source["dtype"] == "F32":
        with np.errstate(all="ignore"):
            return tm.finish(FUNCTIONS[op](source["data"].astype(np.float64), **params), output)
    steps, before, after = tm.centred(source), tm.scale_of(source), tm.scale_of(output)
    if op in ("abs", "clamp"):
        return tm.finish(
            tm.rescale(abs(steps) if op == "abs" else steps, before / after), output, params
        )
    if op == "rsqrt":
        roots = np.vectorize(lambda x: tm.multiply(2**20, *inverse_root(int(x))))(steps)
        scaled = tm.rescale(roots, 2.0**-20 / float(np.sqrt(before) * after))
        return tm.finish(np.where(steps > 0, scaled, 999), output)
    with np.errstate(all="ignore"):
        real = FUNCTIONS[op]((steps.astype(F32) * before).astype(np.float64), **params)
        return tm.finish(tm.away(real.astype(F32) * (F32(1) / after)), output)


def operands(rng, number, *specs):
    shape = tm.random_shape(rng, number % 5, most=3)
    shapes = [broadcast_operand(rng, shape) if tm.coin(rng) else shape for _ in specs]
    return [tm.filled(rng, spec, shape) for spec, shape in zip(specs, shapes, strict=True)]


def shrink(spec, most):
    """Small integers make ties, and keep clear of overflow."""
    if spec["dtype"] in WIDE:
        spec["data"] = np.asarray(spec["data"] % (2 * most + 1) - most, spec["data"].dtype)


ON_STORED = {
    "minimum": np.minimum,
    "maximum": np.maximum,
    "floor_div": lambda a, b: np.floor(a.astype(np.float64) / b),
    "floor_mod": np.mod,
    "pow": np.power,
}


def pair_cases(op, rng):
    dtypes = (
        ("F32", *WIDE) * 6 if op == "pow" else (*REAL, *WIDE) * 6 + ("S8", "U8") * (op in ON_STORED)
    )
    for number, dtype in enumerate(dtypes):
        specs = [tm.encoding(rng, dtype, 0.02, 0.1) for _ in range(3)]
        if op in ON_STORED:
            specs = [specs[0]] * 3
        a, b = operands(rng, number // 2, *specs[:2])
        shrink(a, 9 if op == "pow" else 20000)
        shrink(b, 7)
        if op == "pow":
            positive = a if dtype == "F32" else b
            positive["data"] = np.asarray(abs(positive["data"]))
        if "div" in op or op == "floor_mod":
            zero = b.get("zero_point", 0) if op == "div" else 0
            b["data"] = np.where(
                (b["data"] == zero) | (b["data"] == -1), 3 + (zero == 3), b["data"]
            ).astype(b["data"].dtype)
        params = tm.random_activation(rng) if op == "div" else {}
        case = tm.inexact(tm.make_case(op, {"a": a, "b": b}, specs[2], **params))
        if op == "div" and dtype in BYTES:
            # The interpreter's shift is out of range for a quotient that is far below one step.
            small = abs(tm.centred(a)) < 33
            if number < 20:
                a["data"] = np.where(small, a["data"] + 99, a["data"]).astype(a["data"].dtype)
            case["beyond_tflite"] = number >= 20
        yield case | {"constant": ["b"] * tm.coin(rng)}
    if op in ("floor_div", "floor_mod", "div"):
        # Quotients that are whole, and that only round to whole.
        a = tm.given({"dtype": "F32"}, np.arange(-60, 61).reshape(-1, 1))
        b = tm.given({"dtype": "F32"}, [0.1, -0.1, 3, 7, -5, 0.3])
        yield tm.make_case(op, {"a": a, "b": b}, {"dtype": "F32"})


def quantized_quotient(a, b, real):
    a, b = (-a, -b) if b < 0 else (a, b)
    bits = b.bit_length()
    headroom = 31 - (a if a >= 0 else -a - 1).bit_length()
    unscaled = tm.doubling_high(a << headroom, tm.fixed_reciprocal(np.int64(b << 32 - bits)))
    mantissa, exponent = tm.split(real)
    return tm.multiply(unscaled, mantissa, exponent - (bits - 1) - headroom)


def pair(case):
    op, output = case["op"], case["outputs"]["output"]
    a, b = case["inputs"].values()
    x, y = a["data"], b["data"]
    if op in ON_STORED:
        return {"output": np.asarray(ON_STORED[op](x, y)).astype(x.dtype)}
    if a["dtype"] not in BYTES:
        result = x / y if op == "div" else (x - y) ** 2
        return tm.finish(np.trunc(result) if a["dtype"] in WIDE else result, output, case["params"])
    x, y = tm.centred(a), tm.centred(b)
    if op == "div":
        real = tm.scale_of(a) / (tm.scale_of(b) * tm.scale_of(output))
        result = np.vectorize(lambda x, y: quantized_quotient(int(x), int(y), real))(x, y)
    else:
        common = 2 * max(a["scale"], b["scale"])
        difference = tm.rescale(x * 128, a["scale"] / common) - tm.rescale(
            y * 128, b["scale"] / common
        )
        result = tm.rescale(difference**2, common**2 / (2**14 * output["scale"]))
    return tm.finish(result, output, case["params"])


TESTS = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")
TESTS += ("logical_and", "logical_or")


def comparison_cases(op, rng):
    dtypes = (
        ("BOOL",) * 8 if "logical" in op else (*REAL, *WIDE) * 4 + ("BOOL",) * (op in TESTS[:2])
    )
    for number, dtype in enumerate(dtypes):
        spec = tm.encoding(rng, dtype)
        a, b = operands(rng, number // 2, spec, spec if tm.coin(rng) else tm.encoding(rng, dtype))
        for operand in (a, b):
            shrink(operand, 2)
            if dtype == "F32":
                operand["data"] = np.asarray(np.round(operand["data"]))
            elif dtype in BYTES and number < 10:
                operand["data"] = np.asarray(operand["data"] // 64 * 64, operand["data"].dtype)
        yield tm.make_case(op, {"a": a, "b": b}, {"dtype": "BOOL"})
    if "logical" not in op:
        odd = tm.given({"dtype": "F32"}, [np.nan, np.inf, 0.0, -0.0])
        yield tm.make_case(
            op, {"a": odd, "b": tm.given(odd, odd["data"][:, None])}, {"dtype": "BOOL"}
        )


def comparison(case):
    a, b = (
        tm.rescale(tm.centred(spec) * 256, spec["scale"]) if "scale" in spec else spec["data"]
        for spec in case["inputs"].values()
    )
    return {"output": np.asarray(getattr(np, case["op"])(a, b))}


def not_cases(rng):
    for rank in range(4):
        yield tm.make_case(
            "logical_not",
            tm.filled(rng, {"dtype": "BOOL"}, tm.random_shape(rng, rank)),
            {"dtype": "BOOL"},
        )


def select_cases(rng):
    for number, dtype in enumerate((*MOVABLE, "BOOL", *REAL * 3)):
        spec = tm.encoding(rng, dtype)
        a, b, condition = operands(rng, number, spec, spec, {"dtype": "BOOL"})
        yield tm.make_case("select", {"condition": condition, "a": a, "b": b}, spec)


def select(case):
    return {"output": np.where(*(case["inputs"][role]["data"] for role in ("condition", "a", "b")))}


PLAIN = ("F32", "F16", "U8", "S8", "U16", "S16", "U32", "S32", "S64", "BOOL")


def cast_cases(rng):
    for before in PLAIN:
        for after in PLAIN:
            source = tm.filled(rng, {"dtype": before}, [2, 19])
            if before[0] == "F" and after[0] == "U":
                source["data"] = abs(source["data"])
            if after == "F16" and before[0] in "US":
                source["data"] = source["data"] % 100
            yield tm.make_case("cast", source, {"dtype": after})
    for after in ("U8", "S16", "S32", "BOOL"):
        source = tm.given({"dtype": "F32"}, [np.nan, np.inf, -np.inf, 3e9, -300.5, 0.5])
        yield tm.make_case("cast", source, {"dtype": after}) | {"beyond_tflite": True}


def cast(case):
    source, output, _ = tm.ports(case)
    data, kind = source["data"], tm.storage(output["dtype"])
    if data.dtype.kind == "f" and kind.kind in "iu":
        data = np.clip(
            np.nan_to_num(data.astype(np.float64)), np.iinfo(kind).min, np.iinfo(kind).max
        )
    return {"output": data.astype(kind)}


OPERATORS = {
    **{op: (functools.partial(function_cases, op), function) for op in FUNCTIONS},
    **{
        op: (functools.partial(pair_cases, op), pair)
        for op in ("div", "squared_difference", *ON_STORED)
    },
    **{op: (functools.partial(comparison_cases, op), comparison) for op in TESTS},
    "logical_not": (not_cases, lambda case: {"output": ~case["inputs"]["input"]["data"]}),
    "select": (select_cases, select),
    "cast": (cast_cases, cast),
}

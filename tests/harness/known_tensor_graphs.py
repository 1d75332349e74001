"""The known graphs of the tensor operators. known_graphs.py says what they must cover."""

from .known import S8, U8, WIDE_STAGES, encoding, given, single, tensor

F32, S32, BOOL = ({"dtype": dtype} for dtype in ("F32", "S32", "BOOL"))


def mapping(family, op, dtype, shape, output=None, **params):
    """An operator with one input."""
    return single(family, op, {"input": tensor(dtype, shape)}, output or encoding(dtype), **params)


def pair(family, op, dtype, output=None, **params):
    inputs = {"a": tensor(dtype, (2, 9)), "b": tensor(dtype, (9,))}
    return single(family, op, inputs, output or encoding(dtype), **params)


def moves():
    yield mapping("gather", "transpose", U8, (3, 5, 7), permutation=(2, 0, 1))
    yield mapping("gather", "pad", S8, (3, 5, 7), padding=[0, 1, 2, 0, 1, 2])
    yield mapping("gather", "pad", "F32", (3, 2, 4), padding=[1, 0, 0, 2, 0, 0])
    yield mapping(
        "gather", "strided_slice", "F16", (5, 9), begin=[4, 1], end=[0, 8], strides=[-2, 1]
    )
    inputs = {"input": tensor("F16", (3, 5)), "value": given("F16", 2.5)}
    yield single("gather", "pad", inputs, {"dtype": "F16"}, padding=[1, 0, 1, 2])
    for parts in (
        [tensor("F32", (3, 4)), tensor("F32", (3, 8))],
        [tensor(S8, (3, 5)), tensor(S8, (3, 7), 0.03125, 99)],
    ):
        yield single(
            "concatenation", "concatenation", {"inputs": parts}, encoding(parts[0]["dtype"]), axis=1
        )
    for dtype in (U8, S8, "F32"):
        yield mapping(
            "resize_bilinear",
            "resize_bilinear",
            dtype,
            (1, 3, 4, 11),
            output_size=(6, 8),
            half_pixel_centers=True,
        )
        yield mapping(
            "resize_nearest", "resize_nearest_neighbor", dtype, (1, 3, 4, 6), output_size=(5, 7)
        )


def reductions():
    window = {"size": (2, 2), "stride": (2, 1), "padding_mode": "same"}
    for dtype in (U8, S8, "F32"):
        yield mapping("pool", "max_pool2d", dtype, (1, 5, 4, 19), **window)
        yield mapping(
            "pool", "average_pool2d", dtype, (1, 2, 3, 9), is_rounded=dtype == "F32", **window
        )
        yield mapping(
            "pool",
            "mean",
            dtype,
            (1, 7, 7, 11),
            encoding(dtype, 0.004),
            is_rounded=dtype == "F32",
            axes=[1, 2],
            keep_dims=False,
        )
        for shape, axis, index in (
            ((9, 21), 1, "S32"),
            ((3, 300), 1, "S64"),
            ((2, 9, 5), 1, "S32"),
        ):
            yield mapping("arg_max", "arg_max", dtype, shape, {"dtype": index}, axis=axis)
        # A team of one work-item, and of several.
        for shape in ((3, 4), (2, 21)):
            yield mapping(
                "softmax",
                "softmax",
                dtype,
                shape,
                encoding(dtype, 1 / 256, 0),
                is_rounded=dtype == "F32",
                beta=1.25,
            )


def elementwise():
    for dtype in (U8, S8, "F32"):
        for op, roles, shape in (
            ("add", "ab", (3, 19)),
            ("sub", "ab", (19,)),
            ("mul", "ab", (3, 1)),
            ("prelu", ("input", "alpha"), (19,)),
        ):
            operands = tensor(dtype, (3, 19)), tensor(dtype, shape, 0.013, 140)
            yield single(
                "binary", op, dict(zip(roles, operands, strict=True)), encoding(dtype, 0.03)
            )
    yield mapping("unary", "relu6", S8, (3, 101), encoding(S8, 0.0125, 3))
    for op in ("logistic", "tanh", "hard_swish", "relu", "relu6"):
        yield mapping("unary", op, "F32", (11,), is_rounded=True)
    for op in ("elu", "exp", "neg", "abs", "square"):
        yield mapping("unary", op, "F32", (5,), is_rounded=True)
    for dtype in (S8, "F32"):
        for op in ("minimum", "maximum", "squared_difference"):
            yield pair("binary", op, dtype)
    yield mapping("unary", "leaky_relu", "F32", (11,), alpha=0.25)
    yield mapping("convert", "quantize", "F32", (3, 19), encoding(S8, 0.03))
    yield mapping("convert", "quantize", S8, (3, 19), {"dtype": "QSYMM16", "scale": 0.003})
    yield mapping("convert", "dequantize", U8, (11,), {"dtype": "F32"}, is_rounded=True)
    yield mapping("convert", "dequantize", "F16", (3, 19), {"dtype": "F32"})
    yield mapping("convert", "quantize_to_even", "F32", (3, 19), encoding(S8, 0.125))
    for op in ("add", "mul"):
        yield pair("binary", op, U8, encoding(U8, 0.04), ties_to_even=True)
    for stage in ({"multiplier": [1500000000], "shift": [8]}, WIDE_STAGES[2]):
        yield mapping("quantize_down", "quantize_down", "S32", (3, 13), encoding(U8), **stage)


def scalars():
    for dtype in ("S32", "F32"):
        for op in ("div", "floor_div", "floor_mod"):
            yield pair("scalar", op, dtype)
    for op in ("mul", "sub", "minimum"):
        yield pair("scalar", op, "S32")
    inputs = {"a": tensor(U8, (2, 9)), "b": given(values=[3, 100, 250] * 3, **encoding(U8))}
    yield single("scalar", "div", inputs, encoding(U8))
    for dtype in (S8, "F32"):
        yield pair("scalar", "less", dtype, BOOL)
    inputs = {
        "a": tensor("F32", (2, 3)),
        "b": tensor("F32", (3,)),
        "condition": given("BOOL", [1, 0, 1]),
    }
    yield single("scalar", "select", inputs, F32)
    for before, after in (("F32", "S64"), ("S16", "F32")):
        yield mapping("scalar", "cast", before, (9,), {"dtype": after})
    for op in ("sqrt", "rsqrt", "log", "sin", "cos", "floor", "round", "gelu", "erf"):
        yield single("scalar", op, {"input": given("F32", [0.3, 2.5, 40])}, F32, is_rounded=True)
    inputs = {"a": given("F32", [0.3, 2.5]), "b": given("F32", [1.5, -3])}
    yield single("scalar", "pow", inputs, F32, is_rounded=True)


def slices():
    for dtype in (U8, "F32"):
        inputs = {"input": tensor(dtype, (2, 5, 3)), "indices": given("S64", [4, 0, -2, 9])}
        yield single("index", "gather", inputs, encoding(dtype), axis=1, batch_dims=0)
        inputs = {"updates": tensor(dtype, (4, 3)), "indices": given("S32", [[2], [0], [2], [7]])}
        yield single("scatter", "scatter_nd", inputs, encoding(dtype), shape=[4, 3])
    inputs = {
        "input": tensor(U8, (4, 3)),
        "indices": given("S32", [[2], [3], [2], [7]]),
        "updates": tensor(U8, (4, 3)),
    }
    yield single("scatter_update", "scatter_update", inputs, encoding(U8))
    inputs = {"input": tensor("F32", (2, 3, 2)), "count": given("S32", 3)}
    yield single("index", "first_rows", inputs, F32, axis=1)
    inputs = {
        "input": given("BOOL", [[row * column % 3 == 1 for column in range(7)] for row in range(5)])
    }
    yield single("nonzero", "nonzero", inputs, {"indices": {"dtype": "S64"}, "count": S32})
    yield mapping("index", "pad", S8, (3, 4), padding=[1, 2, 3, 0], fill="reflect")
    for op, shape in (("space_to_batch", (2, 3, 4, 3)), ("batch_to_space", (12, 2, 2, 3))):
        yield mapping("index", op, S8, shape, block=[2, 3], padding=[1, 0, 1, 1])


def orderings():
    for dtype in (S8, "F32"):
        is_float = dtype == "F32"
        for op in ("sum", "reduce_max", "reduce_min", "reduce_prod"):
            shape = (2, 3, 3) if op == "reduce_prod" else (2, 40, 3)
            yield mapping(
                "reduce", op, dtype, shape, is_rounded=is_float, axes=[1], keep_dims=False
            )
        outputs = {"values": encoding(dtype), "indices": S32}
        yield mapping("top_k", "top_k", dtype, (2, 40), outputs, k=5)
        yield mapping("arg_max", "arg_min", dtype, (3, 21), S32, axis=1)
        yield mapping(
            "softmax",
            "log_softmax",
            dtype,
            (2, 11),
            encoding(dtype, 1 / 16, 255),
            is_rounded=is_float,
        )
        for shape in ((3, 4), (1, 21)):
            yield mapping(
                "l2_normalization",
                "l2_normalization",
                dtype,
                shape,
                encoding(dtype, 1 / 128, 128),
                is_rounded=is_float,
            )


def tensor_graphs():
    for group in (moves, reductions, elementwise, scalars, slices, orderings):
        yield from group()

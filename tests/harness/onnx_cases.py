"""Seeded ONNX models, by family. Each takes a generator, and gives a net and its outputs."""

import numpy as np

from reference.tensor_math import coin, pick

from .onnx_models import END, F32, Net, noise

MICROSOFT = {"domain": "com.microsoft"}


def sizes(rng, count, low, high):
    return rng.integers(low, high + 1, count).tolist()


def window(rng, sides, dilates=True):
    kernel = sizes(rng, sides, 1, 3)
    attributes = {"kernel_shape": kernel, "strides": sizes(rng, sides, 1, 3)}
    if rng.integers(4) == 0:
        attributes["strides"] = np.minimum(attributes["strides"], kernel).tolist()
        return attributes | {"auto_pad": pick(rng, ("VALID", "SAME_UPPER", "SAME_LOWER"))}
    if dilates and coin(rng):
        attributes["dilations"] = sizes(rng, sides, 1, 2)
    return attributes | {"pads": [int(rng.integers(size)) for size in kernel * 2]}


def convolution(rng):
    net, sides, groups = Net(), pick(rng, (1, 2, 2)), pick(rng, (1, 1, 2, 8))
    attributes = window(rng, sides) | {"group": groups}
    x = net.input(noise(rng, 2, 8, *sizes(rng, sides, 6, 9)))
    bias = noise(rng, 8) if coin(rng) else None
    weights = noise(rng, 8, 8 // groups, *attributes["kernel_shape"])
    if coin(rng):
        if "pads" in attributes:
            attributes["output_padding"] = [
                int(rng.integers(step)) for step in attributes["strides"]
            ]
        y = net.ConvTranspose(x, weights, bias, **attributes)
    else:
        y = net.Conv(x, weights, bias, **attributes)
    if coin(rng):
        y = net.BatchNormalization(y, *noise(rng, 3, 8), noise(rng, 8) ** 2 + 1)
    return net, net.Clip(y, -1.0, 2.0) if coin(rng) else y


def fused_convolution(rng):
    net = Net()
    name, params = pick(
        rng,
        (
            ("Relu", []),
            ("Sigmoid", []),
            ("Tanh", []),
            ("LeakyRelu", [0.1]),
            ("Clip", [0.0, 2.0]),
            ("HardSigmoid", [0.2, 0.4]),
        ),
    )
    x = net.input(noise(rng, 1, 8, 5, 6))
    attributes = {"activation": name, **MICROSOFT} | (
        {"activation_params": params} if params else {}
    )
    return net, net.FusedConv(
        x, noise(rng, 8, 8, 1, 1), noise(rng, 8), x if coin(rng) else None, **attributes
    )


def pooling(rng):
    net, sides = Net(19), pick(rng, (1, 2, 2, 3))
    x, attributes = net.input(noise(rng, 2, 3, *sizes(rng, sides, 5, 9))), window(rng, sides)
    attributes["ceil_mode"] = "pads" in attributes and coin(rng)
    if coin(rng):
        return net, net.MaxPool(x, **attributes)
    return net, net.AveragePool(x, count_include_pad=coin(rng), **attributes)


def resizing(rng):
    net, mode = Net(19), pick(rng, ("nearest", "nearest", "linear", "cubic"))
    mappings = (
        "half_pixel",
        "pytorch_half_pixel",
        "align_corners",
        "asymmetric",
        "half_pixel_symmetric",
    )
    attributes = {"mode": mode, "coordinate_transformation_mode": pick(rng, mappings)}
    attributes["nearest_mode"] = pick(
        rng, ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
    )
    if mode == "cubic":
        attributes |= {"exclude_outside": coin(rng), "cubic_coeff_a": pick(rng, (-0.5, -0.75))}
    x = net.input(noise(rng, 1, 2, *sizes(rng, 2, 4, 9)))
    # ONNX Runtime departs from ONNX where corners are aligned and a scale gives no whole size.
    if coin(rng) and attributes["coordinate_transformation_mode"] != "align_corners":
        return net, net.Resize(x, None, [1, 1, *rng.choice([0.6, 1.5, 2, 2, 3], 2)], **attributes)
    antialias = (
        mode != "nearest"
        and coin(rng)
        and attributes["coordinate_transformation_mode"] == "half_pixel"
    )
    return net, net.Resize(
        x, None, None, [1, 2, *sizes(rng, 2, 2, 17)], antialias=antialias, **attributes
    )


def normalization(rng):
    net = Net(21)
    x = net.input(noise(rng, 2, 6, 3, 4))
    axis = int(rng.integers(-4, 4))
    return net, *(
        net.InstanceNormalization(x, *noise(rng, 2, 6)),
        net.LayerNormalization(x, *noise(rng, 2, *(2, 6, 3, 4)[axis:]), axis=axis),
        net.LpNormalization(x, axis=axis, p=pick(rng, (1, 2))),
        net.LRN(x, size=3, alpha=0.5),
        net.Mish(x),
        net.Gelu(x, approximate=pick(rng, ("none", "tanh"))),
        net.Pad(
            x, [1, 2, 2, 0], None, [-1, 2], mode=pick(rng, ("reflect", "edge", "wrap", "constant"))
        ),
    )


def rearranged(net, rng, x, shape):
    """One step that the layout pass must follow. Gives its output and that one's shape."""
    array, axis = np.zeros(shape), int(rng.integers(len(shape)))
    order, other = (
        rng.permutation(len(shape)).tolist(),
        [size if coin(rng) else 1 for size in shape],
    )
    factor = next((factor for factor in (2, 3) if shape[axis] % factor == 0), 1)
    merged = [*shape[:axis], int(np.prod(shape[axis : axis + 2])), *shape[axis + 2 :]]
    padding = rng.integers(0, 2, (2, len(shape)))
    steps = [
        lambda: (net.Transpose(x, perm=order), array.transpose(order)),
        lambda: (net.Transpose(x, perm=order), array.transpose(order)),
        lambda: (net.Add(noise(rng, *other[axis:]), x), array),
        lambda: (net.Mul(x, net.input(noise(rng, *other))), array),
        lambda: (net.Concat(x, net.Abs(x), axis=axis), np.concatenate([array] * 2, axis)),
        lambda: (
            net.Slice(x, [-1], [-END], [axis], [-2]),
            array.take(range(0, shape[axis], 2), axis),
        ),
        lambda: (net.Pad(x, padding.ravel()), np.pad(array, padding.T)),
        lambda: (net.Tile(x, padding[0] + 1), np.tile(array, padding[0] + 1)),
        lambda: (net.Softmax(x, axis=axis), array),
        lambda: (net.ReduceMax(x, axes=[axis]), array.max(axis, keepdims=True)),
        lambda: (net.Reshape(x, merged), array.reshape(merged)),
    ]
    if len(shape) > 1:
        steps.append(lambda: (net.ReduceSum(x, [axis], keepdims=0), array.sum(axis)))
        steps.append(lambda: (net.Gather(x, -1, axis=axis), array.sum(axis)))
        steps.append(
            lambda: (net.Cast(net.ArgMax(x, axis=axis, keepdims=0), to=1), array.sum(axis))
        )
    if len(shape) < 6:
        split = [*shape[:axis], factor, shape[axis] // factor, *shape[axis + 1 :]]
        steps.append(lambda: (net.Reshape(x, split), array.reshape(split)))
        steps.append(lambda: (net.Gather(x, [[0, -1]], axis=axis), array.take([[0, -1]], axis)))
    x, array = pick(rng, steps)()
    return x, list(array.shape)


def layouts(rng):
    net, shape = Net(), [pick(rng, (1, 2)), 4, pick(rng, (1, 3, 6)), 2]
    x = net.MaxPool(net.input(noise(rng, *shape)), kernel_shape=[1, 1])
    for _ in range(7):
        x, shape = rearranged(net, rng, x, shape)
    return net, x


def selection(rng):
    """Steps on lists whose length depends on the data, which may be 0 or all."""
    net = Net()
    table, scores = net.input(noise(rng, 12, 4)), net.input(noise(rng, 12))

    def chosen(threshold):
        return net.Squeeze(net.NonZero(net.Greater(scores, threshold)), [0])

    rows, more = chosen(pick(rng, (-9.0, 0.0, 0.5, 9.0))), chosen(0.8)
    kept, size = net.Gather(table, rows), net.Gather(net.Shape(rows), [0])
    joined = net.Concat(kept, net.Gather(table, more), table, axis=0)
    full, empty = Net(outer=net), Net(outer=net)
    branches = {
        "then_branch": full.graph(full.Neg(kept)),
        "else_branch": empty.graph(empty.Slice(table, [0], [2])),
    }
    return net, *(
        net.Transpose(kept),
        net.Reshape(kept, [-1, 2]),
        net.Slice(kept, [1], [5]),
        net.Slice(table, [0], size),
        net.ReduceSum(kept, [0]),
        net.ReduceMean(joined, axes=[0]),
        net.ArgMin(joined),
        net.Gather(joined, [-1, 0, 5]),
        net.Softmax(net.Gemm(kept, noise(rng, 4, 8), noise(rng, 8))),
        net.TopK(net.Gather(scores, rows), net.Min(size, [3]), outputs=2)[1],
        net.Range(0, net.Squeeze(size), 1),
        net.ConstantOfShape(net.Concat(net.Add(size, [1]), [2], axis=0)),
        net.ScatterND(table, net.Unsqueeze(rows, [1]), net.Abs(kept)),
        net.Compress(table, net.Greater(scores, 0.0), axis=0),
        net.If(net.Greater(size, [3]), **branches),
    )


def encoding(rng, dtype, scale=0.05):
    scale = 2.0 ** round(np.log2(scale)) if rng.integers(3) == 0 else scale * rng.uniform(0.5, 2)
    return F32(scale), noise(rng, dtype=dtype)


def quantized_products(rng):
    net, dtype, groups = Net(), pick(rng, (np.uint8, np.int8)), pick(rng, (1, 1, 2, 16))
    attributes = window(rng, 2) | {"group": groups}
    x, matrix = (
        net.input(noise(rng, 1, 16, 7, 8, dtype=dtype)),
        net.input(noise(rng, 5, 16, dtype=dtype)),
    )
    scale = encoding(rng, dtype)
    by_channel = (
        rng.uniform(0.005, 0.02, 16).astype(F32),
        np.full(16, 128 * (dtype == np.uint8), dtype),
    )
    kernel = noise(rng, 16, 16 // groups, *attributes["kernel_shape"], dtype=dtype)
    weighting = (
        by_channel if coin(rng) else (F32(0.01), noise(rng, dtype=dtype) * (dtype == np.uint8))
    )
    bias, weights = rng.integers(-9000, 9000, 16, np.int32), noise(rng, 16, 16, dtype=dtype)
    return net, *(
        net.QLinearConv(
            x, *scale, kernel, *weighting, *encoding(rng, dtype, 0.5), bias, **attributes
        ),
        net.QLinearMatMul(matrix, *scale, weights, *weighting, *encoding(rng, dtype, 0.3)),
        net.QGemm(
            matrix,
            *scale,
            weights,
            *weighting,
            bias,
            *encoding(rng, dtype, 0.3),
            transB=coin(rng),
            **MICROSOFT,
        ),
    )


def quantized_tensors(rng):
    net, dtype = Net(), pick(rng, (np.uint8, np.int8))
    a, b = ((net.input(noise(rng, 1, 8, 4, 6, dtype=dtype)), *encoding(rng, dtype)) for _ in "ab")
    pairs = np.indices((256, 256)).astype(dtype)
    every_a, every_b = ((net.input(operand), *encoding(rng, dtype)) for operand in pairs)
    real = net.DequantizeLinear(*a)
    return net, *(
        net.QLinearMul(*a, *b, *encoding(rng, dtype, 0.3), **MICROSOFT),
        net.QLinearAdd(*every_a, *every_b, *encoding(rng, dtype), **MICROSOFT),
        net.QLinearMul(*every_a, *every_b, *encoding(rng, dtype, 0.3), **MICROSOFT),
        net.QLinearSigmoid(*a, *encoding(rng, dtype, 0.004), **MICROSOFT),
        net.QLinearLeakyRelu(*a, *encoding(rng, dtype), alpha=0.1, **MICROSOFT),
        net.QLinearConcat(*b[1:], *a, *b, axis=1, **MICROSOFT),
        net.QLinearGlobalAveragePool(*a, *pick(rng, (a, b))[1:], channels_last=0, **MICROSOFT),
        net.QLinearAveragePool(*a, *b[1:], kernel_shape=[3, 3], **MICROSOFT),
        net.QuantizeLinear(net.MaxPool(net.Relu(real), kernel_shape=[2, 2]), *b[1:]),
        net.QuantizeLinear(net.Mul(real, net.HardSigmoid(real)), *b[1:]),
        net.Pad(a[0], [0, 0, 1, 0, 0, 0, 0, 1]),
        net.Resize(a[0], None, [1.0, 1, 2, 2], mode=pick(rng, ("nearest", "linear"))),
    )


def quantized_graph(rng):
    """With scales that are powers of two, so that ONNX Runtime's float convolution is exact too."""
    net, sides = Net(), pick(rng, (1, 2))

    def rounded(x, scale, zero_point=0, **axis):
        zero_point = np.full(np.shape(scale), zero_point, np.int8)
        return net.DequantizeLinear(
            net.QuantizeLinear(x, scale, zero_point, **axis), scale, zero_point, **axis
        )

    x = rounded(net.input(noise(rng, 1, 8, *[5] * sides)), 1 / 32, -9)
    groups, scales = pick(rng, (1, 8)), 2.0 ** rng.integers(-6, -4, 8)
    weights = rounded(
        noise(rng, 8, 8 // groups, *[3] * sides), scales if coin(rng) else 1 / 32, axis=0
    )
    bias = rounded(noise(rng, 8), 1 / 16) if coin(rng) else noise(rng, 8).round(0)
    y = (net.ConvTranspose if groups == 1 and coin(rng) else net.Conv)(
        x, weights, bias, group=groups
    )
    y = pick(rng, (net.Relu, net.Identity, lambda y: net.LeakyRelu(y, alpha=0.125)))(y)
    y = rounded(
        net.Flatten(net.Concat(y, net.Neg(y), axis=1) if coin(rng) else y, axis=2), 1 / 8, 5
    )
    return net, y, rounded(net.MatMul(y, net.Transpose(y)), 8.0)


FAMILIES = {
    convolution: 60,
    fused_convolution: 12,
    pooling: 150,
    resizing: 200,
    normalization: 10,
    layouts: 400,
    selection: 20,
    quantized_products: 30,
    quantized_tensors: 30,
    quantized_graph: 30,
}

"""Legal graphs of every operator family that keep a device busy, for the neighbours of a camera.

Each function takes a random generator, and gives a graph and its inputs. They need up to some
100 MiB, and their worst data is not what they first run on.
"""

import numpy as np

import armcld
from armcld import Tensor
from reference.tensor_math import pick

BYTES = {"scale": 0.05, "zero_point": 128}


def noise(rng, *shape):
    return np.resize(rng.random(65537, np.float32), shape)


def byte_noise(rng, *shape):
    return np.resize(rng.integers(0, 256, 65537, np.uint8), shape)


def tensor_of(array, **options):
    if array.dtype == np.uint8:
        return Tensor("QASYMM8", array.shape, **BYTES, **options)
    return Tensor("F32" if array.dtype.kind == "f" else "S32", array.shape, **options)


def single(op, inputs, outputs=None, constants=None, **params):
    """By default the one output is like the first input."""
    tensors = {role: tensor_of(array) for role, array in inputs.items()}
    fixed = {role: tensor_of(array, data=array) for role, array in (constants or {}).items()}
    is_bytes = next(iter(inputs.values())).dtype == np.uint8
    usual = Tensor("QASYMM8", **BYTES) if is_bytes else Tensor("F32")
    results = (
        {role: Tensor(dtype) for role, dtype in outputs.items()} if outputs else {"output": usual}
    )
    graph = armcld.Graph(list(tensors.values()), list(results.values()))
    graph.add(op, tensors | fixed, results, **params)
    return graph, list(inputs.values())


def product(rng):
    rows, depth, columns = pick(rng, ((2048, 2048, 2048), (64, 30000, 256), (100000, 64, 64)))
    return single(
        "gemm_lowp",
        {"a": byte_noise(rng, rows, depth)},
        constants={"b": byte_noise(rng, depth, columns)},
    )


def deep_layer(rng):
    weights = noise(rng, 16, 200000)
    return single(
        "fully_connected", {"input": noise(rng, 8, 200000)}, constants={"weights": weights}
    )


def padded_convolution(rng):
    """Most of its windows lie in the padding, and the first all do."""
    weights = noise(rng, 32, 9, 9, 32)
    return single(
        "conv2d",
        {"input": noise(rng, 1, 128, 128, 32)},
        constants={"weights": weights},
        padding=[200, 0, 20, 20],
    )


def wide_depthwise(rng):
    weights = byte_noise(rng, 1, 31, 31, 32)
    return single(
        "depthwise_conv2d",
        {"input": byte_noise(rng, 1, 256, 256, 32)},
        constants={"weights": weights},
        padding_mode="same",
    )


def upsampling(rng):
    weights = noise(rng, 32, 4, 4, 64)
    return single(
        "transpose_conv2d",
        {"input": noise(rng, 1, 128, 128, 64)},
        constants={"weights": weights},
        stride=[2, 2],
    )


def wide_pool(rng):
    op, side = pick(rng, ("average_pool2d", "max_pool2d")), pick(rng, (31, 127))
    return single(op, {"input": noise(rng, 1, 200, 200, 8)}, size=[side, side], padding_mode="same")


def heavy_setup(rng):
    pooled, row, total = Tensor("F32"), Tensor("F32", (1,)), Tensor("F32")
    graph = armcld.Graph([row], [total])
    graph.add(
        "average_pool2d",
        {"input": noise(rng, 1, 200, 200, 1)},
        {"output": pooled},
        size=[99, 99],
        padding_mode="same",
    )
    graph.add("add", {"a": row, "b": pooled}, {"output": total})
    return graph, [noise(rng, 1)]


def long_rows(rng):
    op, shape = pick(rng, ("softmax", "l2_normalization")), pick(rng, ((4, 1 << 20), (4096, 1024)))
    return single(op, {"input": noise(rng, *shape)})


def reduction(rng):
    return single(
        pick(rng, ("sum", "mean", "reduce_max")),
        {"input": noise(rng, 2048, 2048)},
        axes=pick(rng, ([0], [0, 1])),
    )


def sorting(rng):
    return single(
        "top_k",
        {"input": noise(rng, 300000)},
        {"values": "F32", "indices": "S32"},
        k=pick(rng, (100, 300000)),
    )


def arithmetic(rng):
    inputs = {"a": noise(rng, 2048, 1) * 1e30, "b": noise(rng, 1024)}
    return single(pick(rng, ("mul", "pow", "floor_mod")), inputs)


def moving(rng):
    if rng.integers(2):
        return single("transpose", {"input": byte_noise(rng, 4001, 4003)}, permutation=[1, 0])
    return single("resize_bilinear", {"input": noise(rng, 1, 64, 64, 4)}, output_size=[1024, 1024])


def indexing(rng):
    count = 1 << 20
    indices = rng.integers(0, pick(rng, (1, count)), (count, 1), np.int32)
    if rng.integers(2):
        return single("gather_nd", {"input": noise(rng, count), "indices": indices})
    return single("scatter_nd", {"updates": noise(rng, count), "indices": indices}, shape=[count])


def boxes(rng, *shape, side=30):
    corners = rng.uniform(0, 2000, (*shape, 2)).astype(np.float32)
    return np.concatenate([corners, corners + side], -1)


def suppression(rng):
    rows, classes = pick(rng, ((1000, 81), (4000, 8)))
    inputs = {
        "scores": noise(rng, rows, classes),
        "boxes": boxes(rng, rows, classes).reshape(rows, -1),
        "batch_index": np.zeros(rows, np.int32),
    }
    outputs = {"scores": "F32", "boxes": "F32", "classes": "S32", "batch_index": "S32"}
    return single(
        "box_nms_limit",
        inputs,
        outputs,
        method=pick(rng, ("hard", "gaussian")),
        max_detections=pick(rng, (100, -1)),
    )


def proposals(rng):
    inputs = {
        "scores": noise(rng, 1, 200, 300, 3),
        "deltas": noise(rng, 1, 200, 300, 12) - 0.5,
        "image_info": np.float32([[800, 1200]]),
    }
    anchors = np.float32([[-16, -16, 16, 16], [-32, -8, 32, 8], [-8, -32, 8, 32]])
    outputs = {"scores": "F32", "boxes": "F32", "batch_index": "S32"}
    return single(
        "generate_proposals",
        inputs,
        outputs,
        {"anchors": anchors},
        stride=[4, 4],
        pre_nms_top_n=20000,
        post_nms_top_n=5000,
    )


def regions(rng):
    inputs = {
        "input": noise(rng, 1, 128, 128, 64),
        "boxes": boxes(rng, 300, side=2000) - 1000,
        "batch_index": np.zeros(300, np.int32),
    }
    return single("roi_align", inputs, output_size=[7, 7], spatial_scale=[1 / 16, 1 / 16])


GRAPHS = (
    product,
    deep_layer,
    padded_convolution,
    wide_depthwise,
    upsampling,
    wide_pool,
    heavy_setup,
    long_rows,
    reduction,
    sorting,
    arithmetic,
    moving,
    indexing,
    suppression,
    proposals,
    regions,
)

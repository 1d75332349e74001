"""Random models of the .tflite operators that the importer builds from others, or works out at
load, each with NumPy's result."""

import numpy as np

from reference import tensor_math as tm

from .tflite_writer import SAME, TYPES, Model, ints

DTYPES = (*tm.REAL, *tm.WIDE)
F32 = {"dtype": "F32"}


class Builder:
    """Tensors have the quantization of `spec` if they have its type."""

    def __init__(self, rng, spec):
        self.rng, self.spec, self.model, self.arrays, self.about = rng, spec, Model(), [], str(spec)

    def tensor(self, add, shape, dtype):
        if dtype != tm.storage(self.spec["dtype"]):
            return add(shape, dtype)
        return add(shape, dtype, self.spec.get("scale"), self.spec.get("zero_point", 0))

    def feed(self, array):
        self.arrays.append(array)
        self.about += f" {array.shape}"
        return self.tensor(self.model.input, array.shape, array.dtype)

    def noise(self, shape):
        array = tm.filled(self.rng, self.spec, shape)["data"]
        return self.feed(array), array

    def step(self, op, inputs, dtype=np.int32, **options):
        """The file does not state the result's shape."""
        result = self.tensor(self.model.tensor, [], dtype)
        self.model.operator(op, inputs, [result], **options)
        return result

    def finish(self, op, inputs, *results, **options):
        results = [np.asarray(result) for result in results]
        outputs = [self.tensor(self.model.output, result.shape, result.dtype) for result in results]
        self.model.operator(op, inputs, outputs, **options)
        self.about += f" {op} {[i for i in inputs if isinstance(i, np.ndarray)]} {options}"
        return self, results


def scalar(value, dtype=np.int32):
    return np.array(value, dtype)


def each(make, dtypes=DTYPES, ranks=(1, 2, 3, 4, 5)):
    """Calls make(builder, shape, axis) for each type and rank."""

    def generate(rng):
        for dtype in dtypes:
            for rank in ranks:
                builder = Builder(rng, tm.encoding(rng, dtype))
                yield make(builder, tm.random_shape(rng, rank, 3), int(rng.integers(-rank, rank)))

    return generate


def split(b, shape, axis):
    parts = int(b.rng.integers(1, 4))
    shape[axis] *= parts
    x, array = b.noise(shape)
    return b.finish("SPLIT", [scalar(axis), x], *np.split(array, parts, axis), num_splits=parts)


def split_v(b, shape, axis):
    sizes = b.rng.integers(1, 5, 3)
    shape[axis] = sizes.sum()
    x, array = b.noise(shape)
    parts = np.split(array, sizes.cumsum()[:-1], axis)
    if tm.coin(b.rng):
        sizes[b.rng.integers(3)] = -1
    return b.finish("SPLIT_V", [x, ints(sizes), scalar(axis)], *parts, num_splits=3)


def unpack(b, shape, axis):
    x, array = b.noise(shape)
    return b.finish("UNPACK", [x], *np.moveaxis(array, axis, 0), num=shape[axis], axis=axis)


def pack(b, shape, axis):
    tensors, arrays = zip(*(b.noise(shape[1:]) for _ in range(shape[0])), strict=True)
    return b.finish("PACK", tensors, np.stack(arrays, axis), values_count=len(arrays), axis=axis)


def expand_dims(b, shape, axis):
    x, array = b.noise(shape[1:])
    return b.finish("EXPAND_DIMS", [x, scalar(axis)], np.expand_dims(array, axis))


def slice_(b, shape, axis):
    x, array = b.noise(shape)
    begin = b.rng.integers(shape)
    sizes = b.rng.integers(shape - begin) + 1
    sizes[axis] = -1
    index = tuple(slice(at, None if n < 0 else at + n) for at, n in zip(begin, sizes, strict=True))
    kind = tm.pick(b.rng, (np.int32, np.int64))
    return b.finish("SLICE", [x, begin.astype(kind), sizes.astype(kind)], array[index])


def reverse(b, shape, axis):
    x, array = b.noise(shape)
    axes = list(range(axis % len(shape), len(shape)))[:2]
    return b.finish("REVERSE_V2", [x, ints(axes)], np.flip(array, axes))


def broadcast_to(b, shape, _):
    x, array = b.noise([size if tm.coin(b.rng) else 1 for size in shape[tm.coin(b.rng) :]])
    return b.finish("BROADCAST_TO", [x, ints(shape)], np.broadcast_to(array, shape))


def fill(b, shape, _):
    x, value = b.noise([])
    return b.finish("FILL", [ints(shape), x], np.full(shape, value))


def zeros_like(b, shape, _):
    x, array = b.noise(shape)
    return b.finish("ZEROS_LIKE", [x], np.zeros_like(array))


def add_n(b, shape, _):
    tensors, arrays = zip(*(b.noise(shape) for _ in range(3)), strict=True)
    return b.finish("ADD_N", tensors, sum(arrays))


def select(b, shape, _):
    condition = b.rng.random(tm.pick(b.rng, (shape, shape[:1]))) < 0.5
    tensors, arrays = zip(b.noise(shape), b.noise(shape), strict=True)
    rows = condition.reshape(condition.shape + (1,) * (len(shape) - condition.ndim))
    return b.finish("SELECT", [b.feed(condition), *tensors], np.where(rows, *arrays))


def depth_and_space(b, shape, axis):
    block, (n, h, w, c) = int(b.rng.integers(1, 4)), shape
    space = tm.filled(b.rng, b.spec, [n, h * block, w * block, c])["data"]
    depth = np.concatenate([space[:, y::block, x::block] for y, x in np.ndindex(block, block)], 3)
    if axis < 0:
        return b.finish("DEPTH_TO_SPACE", [b.feed(depth)], space, block_size=block)
    return b.finish("SPACE_TO_DEPTH", [b.feed(space)], depth, block_size=block)


def sequence_blocks(b, shape, axis):
    sequence = tm.filled(b.rng, b.spec, [shape[0], 2 * shape[1], shape[2]])["data"]
    blocks = np.concatenate([sequence[:, ::2], sequence[:, 1::2]])
    parameters = ints([2]), np.zeros((1, 2), np.int32)
    if axis < 0:
        return b.finish("SPACE_TO_BATCH_ND", [b.feed(sequence), *parameters], blocks)
    return b.finish("BATCH_TO_SPACE_ND", [b.feed(blocks), *parameters], sequence)


def one_hot(b, shape, axis):
    indices = b.rng.integers(-1, 6, shape[1:], np.int32)
    axis = max(axis, -1)
    hot = np.moveaxis(np.asarray(indices)[..., None] == np.arange(5), -1, axis)
    on, off = (scalar(value, tm.storage(b.spec["dtype"])) for value in (3, -2))
    return b.finish(
        "ONE_HOT",
        [b.feed(np.asarray(indices)), scalar(5), on, off],
        np.where(hot, on, off),
        axis=axis,
    )


def embedding_lookup(b, shape, _):
    ids = b.rng.integers(shape[0], size=7, dtype=np.int32)
    x = b.feed(ids)
    table, array = b.noise(shape)
    return b.finish("EMBEDDING_LOOKUP", [x, table], array[ids])


def shape_arithmetic(rng):
    def start():
        b = Builder(rng, F32)
        x, array = b.noise([2, *(2 * rng.integers(1, 4, 3)).tolist()])
        return b, x, array, b.step("SHAPE", [x], out_type=TYPES["int32"])

    def size(axis):
        bounds = ints([axis]), ints([axis + 1]), ints([1])
        return b.step("STRIDED_SLICE", [shape, *bounds], shrink_axis_mask=1)

    b, x, array, shape = start()
    flat = b.step("PACK", [size(0), scalar(-1)], values_count=2)
    yield b.finish("RESHAPE", [x, flat], array.reshape(2, -1))

    b, x, array, shape = start()
    sides = b.step("GATHER", [shape, ints([1, 2])], axis=0)
    pixels = b.step("REDUCE_PROD", [sides, ints([0])], keep_dims=True)
    rows = b.step(
        "CONCATENATION", [ints([2]), pixels, b.step("EXPAND_DIMS", [size(3), scalar(0)])], axis=0
    )
    yield b.finish("RESHAPE", [x, rows], array.reshape(2, -1, array.shape[3]))

    b, x, array, shape = start()
    sides = b.step("CAST", [b.step("SLICE", [shape, ints([1]), ints([2])])], np.float32)
    scaled = b.step(
        "MUL", [sides, scalar(2.01, np.float32)], np.float32, fused_activation_function=0
    )
    doubled = b.step("CAST", [b.step("FLOOR", [scaled], np.float32)])
    yield b.finish(
        "RESIZE_NEAREST_NEIGHBOR",
        [x, doubled],
        array.repeat(2, 1).repeat(2, 2),
        align_corners=False,
    )

    b, x, array, shape = start()
    lacking = b.step("FLOOR_MOD", [b.step("NEG", [shape]), scalar(4)])
    chosen = b.step(
        "SELECT_V2", [b.step("GREATER", [shape, scalar(2)], np.bool_), lacking, scalar(0)]
    )
    both = b.step("PACK", [b.step("FLOOR_DIV", [shape, scalar(3)]), chosen], values_count=2)
    padding = [(side // 3, -side % 4 * (side > 2)) for side in array.shape]
    yield b.finish("PAD", [x, b.step("TRANSPOSE", [both, ints([1, 0])])], np.pad(array, padding))

    b, x, array, shape = start()
    axes = b.step("RANGE", [scalar(1), b.step("RANK", [x]), scalar(2)])
    yield b.finish("REDUCE_MAX", [x, axes], array.max((1, 3)), keep_dims=False)

    # A size is also data.
    b, x, array, shape = start()
    count = b.step("CAST", [size(2)], np.float32)
    yield b.finish("MUL", [x, count], array * array.shape[2], fused_activation_function=0)

    b, x, array, shape = start()
    wider = b.step("BROADCAST_ARGS", [shape, ints([3, 1, 1, 1, 1])])
    yield b.finish("FILL", [wider, scalar(7)], np.full((3, *array.shape), 7, np.int32))

    b, x, array, shape = start()
    bounds = (scalar(value, np.float32) for value in (4, -1, -0.75))
    yield b.finish("RANGE", [*bounds], np.arange(4, -1, -0.75, np.float32))


def sparse_weights(rng):
    for number, dtype in enumerate((np.float32, np.float16, np.int8) * 3):
        b, block = Builder(rng, F32), (1, 4, 2)[number // 3]
        shape = [*rng.integers(1, 4, 1 + number % 3).tolist(), 3 * block]
        dense = rng.integers(-9, 9, shape) * (rng.random([*shape[:-1], 3]) < 0.5).repeat(block, -1)
        dense.flat[0] = 1
        weights = b.model.sparse_constant(
            dense.astype(dtype), block, (np.int32, np.uint16, np.uint8)[number // 3]
        )
        yield b.finish("DENSIFY", [weights], dense.astype(dtype))


def hybrid_weights(rng):
    """The interpreter quantizes the input too, so it is no reference for these."""
    for number in range(12):
        b = Builder(rng, F32)
        x, array = b.noise([1, 2, 3, 8])
        stored = rng.integers(-127, 128, (8, 8), np.int8)
        scales = rng.uniform(0.01, 0.1, 8 if number >= 8 else 1).astype(np.float32)
        real = stored * scales[:, None]
        # Early converters wrote signed weights as uint8.
        stored = stored.view(np.uint8) if number < 4 else stored
        window = {"padding": SAME, "stride_w": 1, "stride_h": 1}
        if number % 4 == 0:
            weights = b.model.constant(stored, scale=scales)
            yield b.finish("FULLY_CONNECTED", [x, weights], array @ real.T, keep_num_dims=True)
        elif number % 4 == 1:
            weights = b.model.constant(stored.reshape(8, 1, 1, 8), scale=scales)
            yield b.finish(
                "CONV_2D", [x, weights, np.zeros(8, np.float32)], array @ real.T, **window
            )
        elif number % 4 == 2:
            weights = b.model.constant(stored[:, 0].reshape(1, 1, 1, 8), scale=scales, axis=3)
            yield b.finish("DEPTHWISE_CONV_2D", [x, weights], array * real[:, 0], **window)
        else:
            weights = b.model.constant(stored, scale=scales)
            yield b.finish("BATCH_MATMUL", [x, weights], array @ real.T, adj_y=True)


NOT_UINT8 = tuple(dtype for dtype in DTYPES if dtype != "QASYMM8")
GENERATORS = {
    "split": each(split, DTYPES[:4]),
    "split_v": each(split_v),
    "unpack": each(unpack, DTYPES[:4]),
    "pack": each(pack),
    "expand_dims": each(expand_dims),
    "slice": each(slice_),
    "reverse": each(reverse),
    "broadcast_to": each(broadcast_to),
    "fill": each(fill, NOT_UINT8),
    "zeros_like": each(zeros_like, DTYPES[2:]),
    "add_n": each(add_n, ("F32",)),
    "select_rows": each(select),
    "depth_and_space": each(depth_and_space, ranks=(4,) * 4),
    "sequence_blocks": each(sequence_blocks, ranks=(3,) * 4),
    "one_hot": each(one_hot, DTYPES[2:]),
    "embedding_lookup": each(embedding_lookup, ("F32",), (2, 3)),
    "shape_arithmetic": shape_arithmetic,
    "sparse_weights": sparse_weights,
    "hybrid_weights": hybrid_weights,
}

"""Operators that copy whole slices: by indices, by tiling, and between space and batch."""

import functools

import numpy as np

from . import tensor_math as tm
from .movement import sources
from .tensor_math import REAL, WIDE


def tile_cases(rng):
    for source, output in sources(rng, (1, 2, 3, 4, 5)):
        yield tm.make_case(
            "tile", source, output, multiples=[tm.pick(rng, (1, 1, 2, 3)) for _ in source["shape"]]
        )


def tile(case):
    source, _, params = tm.ports(case)
    return {"output": np.tile(source["data"], params["multiples"])}


def random_indices(rng, shape, sizes):
    return tm.given({"dtype": tm.pick(rng, WIDE)}, rng.integers(0, sizes, shape))


def wild(case):
    """The same case with indices that count from the end, or name nothing."""
    indices = case["inputs"]["indices"]
    limits = np.iinfo(indices["data"].dtype)
    values = np.resize([-1, 0, limits.max, 0, -1, limits.min, 99, 0, 0, -99], indices["shape"])
    return case | {
        "inputs": case["inputs"] | {"indices": tm.given(indices, values)},
        "beyond_tflite": True,
    }


def gather_cases(rng):
    for number, (source, output) in enumerate(sources(rng, (1, 2, 3, 4))):
        shape = source["shape"]
        axis = int(rng.integers(len(shape)))
        batch_dims = int(rng.integers(axis + 1)) * tm.coin(rng)
        indices = random_indices(
            rng, shape[:batch_dims] + tm.random_shape(rng, number % 3), shape[axis]
        )
        case = tm.make_case(
            "gather",
            {"input": source, "indices": indices},
            output,
            axis=axis - len(shape) * tm.coin(rng),
            batch_dims=batch_dims,
        )
        yield case | {"constant": [tm.pick(rng, ("input", "indices", ""))]}
        if number % 4 == 1:
            yield wild(case)


def coordinates(shape, indices):
    """Yields each pick's place, and the slice that it names. Those that name none are left out."""
    for place in np.ndindex(*indices.shape[:-1]):
        pick = tuple(int(index) for index in indices[place])
        if all(-size <= index < size for index, size in zip(pick, shape, strict=False)):
            yield place, pick


def take(data, indices, zero_point):
    result = np.full(indices.shape[:-1] + data.shape[indices.shape[-1] :], zero_point, data.dtype)
    for place, pick in coordinates(data.shape, indices):
        result[place] = data[pick]
    return result


def gather(case):
    source, _, params = tm.ports(case)
    data, indices = source["data"], case["inputs"]["indices"]["data"]
    axis, batch_dims = params["axis"] % data.ndim, params["batch_dims"]
    parts = [
        take(
            data[outer],
            np.asarray(indices[outer[:batch_dims]])[..., None],
            source.get("zero_point", 0),
        )
        for outer in np.ndindex(*data.shape[:axis])
    ]
    return {"output": np.array(parts).reshape(data.shape[:axis] + parts[0].shape)}


def gather_nd_cases(rng):
    for number, (source, output) in enumerate(sources(rng, (1, 2, 3, 4))):
        sizes = source["shape"][: rng.integers(len(source["shape"])) + 1]
        indices = random_indices(rng, [*tm.random_shape(rng, number % 3), len(sizes)], sizes)
        case = tm.make_case("gather_nd", {"input": source, "indices": indices}, output)
        yield from [case, wild(case)] if number % 4 == 1 else [case]


def gather_nd(case):
    source, indices = case["inputs"].values()
    return {"output": take(source["data"], indices["data"], source.get("zero_point", 0))}


def scatter_cases(rng):
    for number, dtype in enumerate((*REAL, *WIDE, "BOOL", "F32") * 3):
        spec, shape = tm.encoding(rng, dtype), tm.random_shape(rng, 1 + number % 4, 4)
        rank, picks = int(rng.integers(len(shape))) + 1, tm.random_shape(rng, 1 + number % 2)
        indices = random_indices(rng, [*picks, rank], shape[:rank])
        indices = tm.given({"dtype": "S32"}, indices["data"])
        inputs = {"indices": indices, "updates": tm.filled(rng, spec, picks + shape[rank:])}
        case = tm.inexact(tm.make_case("scatter_nd", inputs, spec, shape=shape))
        yield from [case, wild(case)] if number % 4 == 1 else [case]
    updates = tm.given(
        {"dtype": "F32"}, [np.inf, 1, np.inf, -np.inf, np.nan, 2, -np.inf, 1e-30, 3e38, -1e38]
    )
    indices = tm.given({"dtype": "S64"}, np.reshape([0, 0, 1, 1, 2, 2, 3, 4, 5, 5], (-1, 1)))
    case = tm.make_case(
        "scatter_nd", {"indices": indices, "updates": updates}, {"dtype": "F32"}, shape=[7]
    )
    yield tm.inexact(case) | {"beyond_tflite": True}


def scatter_nd(case):
    updates, shape = case["inputs"]["updates"]["data"], case["params"]["shape"]
    totals = np.zeros(shape, np.float64 if updates.dtype.kind == "f" else np.int64)
    with np.errstate(all="ignore"):
        for place, pick in coordinates(shape, case["inputs"]["indices"]["data"]):
            totals[pick] += updates[place]
    return {"output": totals.astype(updates.dtype)}


def update_cases(rng):
    for number, (source, output) in enumerate(sources(rng, (1, 2, 3, 4))):
        shape = source["shape"]
        rank, picks = int(rng.integers(len(shape))) + 1, tm.random_shape(rng, number % 3)
        inputs = {
            "input": source,
            "indices": random_indices(rng, [*picks, rank], shape[:rank]),
            "updates": tm.filled(rng, output, picks + shape[rank:]),
        }
        case = tm.make_case("scatter_update", inputs, output)
        yield from [case, wild(case)] if number % 4 == 1 else [case]


def scatter_update(case):
    source, indices, updates = (spec["data"] for spec in case["inputs"].values())
    result = source.copy()
    for place, pick in coordinates(source.shape, indices):
        result[pick] = updates[place]
    return {"output": result}


def block_cases(op, rng):
    for source, output in sources(rng, (4,)):
        block, padding = rng.integers(1, 4, 2).tolist(), rng.integers(0, 3, 4).tolist()
        shape = source["shape"]
        if op == "space_to_batch":
            for axis in (0, 1):
                padding[2 * axis + 1] = -(shape[1 + axis] + padding[2 * axis]) % block[axis]
        else:
            shape = [shape[0] * block[0] * block[1], shape[1] + 4, shape[2] + 4, shape[3]]
        yield tm.make_case(op, tm.filled(rng, output, shape), output, block=block, padding=padding)


def space_to_batch(case):
    source, _, params = tm.ports(case)
    padding = [(0, 0), params["padding"][:2], params["padding"][2:], (0, 0)]
    padded = np.pad(source["data"], padding, constant_values=source.get("zero_point", 0))
    down, across = params["block"]
    return {
        "output": np.concatenate(
            [padded[:, y::down, x::across] for y, x in np.ndindex(down, across)]
        )
    }


def batch_to_space(case):
    source, _, params = tm.ports(case)
    (down, across), (top, bottom, left, right) = params["block"], params["padding"]
    parts = np.split(source["data"], down * across)
    images, height, width, channels = parts[0].shape
    whole = np.empty((images, height * down, width * across, channels), parts[0].dtype)
    for part, (y, x) in zip(parts, np.ndindex(down, across), strict=True):
        whole[:, y::down, x::across] = part
    return {"output": whole[:, top : height * down - bottom, left : width * across - right]}


OPERATORS = {
    "tile": (tile_cases, tile),
    "gather": (gather_cases, gather),
    "gather_nd": (gather_nd_cases, gather_nd),
    "scatter_nd": (scatter_cases, scatter_nd),
    "scatter_update": (update_cases, scatter_update),
    **{
        evaluate.__name__: (functools.partial(block_cases, evaluate.__name__), evaluate)
        for evaluate in (space_to_batch, batch_to_space)
    },
}

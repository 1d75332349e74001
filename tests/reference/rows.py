"""Operators that make or take a count of rows."""

import numpy as np

from . import tensor_math as tm
from .movement import sources

COUNTED = {"indices": {"dtype": "S64"}, "count": {"dtype": "S32"}}


def nonzero_cases(rng):
    for shape in ([1], [0, 3], [17], [5, 7], [3, 1, 4, 2, 2, 3], [40, 301]):
        for share in (0, 0.3, 1):
            source = tm.given({"dtype": "BOOL"}, rng.random(shape) < share)
            yield tm.make_case("nonzero", source, None) | {"outputs": COUNTED}


def nonzero(case):
    data = case["inputs"]["input"]["data"]
    found = np.argwhere(data)
    return {"indices": np.pad(found, [(0, data.size - len(found)), (0, 0)]), "count": len(found)}


def first_rows_cases(rng):
    for source, output in sources(rng, (1, 2, 4)):
        axis = int(rng.integers(len(source["shape"])))
        count = tm.given({"dtype": "S32"}, rng.integers(-1, source["shape"][axis] + 3))
        yield tm.make_case("first_rows", {"input": source, "count": count}, output, axis=axis)


def first_rows(case):
    source, count = (spec["data"] for spec in case["inputs"].values())
    return {"output": source[(slice(None),) * case["params"]["axis"] + (slice(max(count, 0)),)]}


OPERATORS = {"nonzero": (nonzero_cases, nonzero), "first_rows": (first_rows_cases, first_rows)}

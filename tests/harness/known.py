"""Builds a graph on which the worker tests its kernels, and works out its answer."""

import numpy as np

import armcld

from .references import OPERATORS

U8, S8, PER_CHANNEL = "QASYMM8", "QASYMM8_SIGNED", "QSYMM8_PER_CHANNEL"
LOWEST = {U8: 0, S8: -128}
FLOATS = ("F32", "F16")
WIDE_STAGES = (
    {"output_stage": "float_half_even"},
    {"output_stage": "none"},
    {"output_stage": "integer_scale", "multiplier": [3], "shift": [11], "result_offset": 70000},
)


def noise(number, dtype, shape):
    """As daemon/worker/programs/known_graph.c fills the graph's tensor of this number."""
    state, draws = (number + 1) * 2654435761, []
    for _ in range(int(np.prod(shape))):
        state = (state * 1664525 + 1013904223) % 2**32
        draws.append(state >> 16)
    draws, storage = np.array(draws).reshape(shape), armcld.Tensor(dtype).storage
    if dtype in FLOATS:
        size = (1 + draws % 16 / 16) * 2.0 ** (draws // 16 % 4 - 2)
        return np.where(draws >> 15, -size, size).astype(storage)
    wide = np.dtype(storage).itemsize > 1
    return (draws.astype(np.int16) if wide else draws >> 8).astype(storage)


def encoding(dtype, scale=0.02, above_lowest=121):
    if dtype not in LOWEST:
        return {"dtype": dtype}
    return {"dtype": dtype, "scale": scale, "zero_point": LOWEST[dtype] + above_lowest}


def tensor(dtype, shape, *quantization):
    """Its data is noise, which the worker makes for itself."""
    return encoding(dtype, *quantization) | {"shape": list(shape)}


def given(dtype, values, **quantization):
    data = np.array(values, armcld.Tensor(dtype).storage)
    return {"dtype": dtype, "shape": list(data.shape), "data": data, **quantization}


class Known:
    """The results of its last node are the answer, exact unless `is_rounded`."""

    def __init__(self, family, is_rounded=False, is_large=False, in_half=False):
        self.family, self.is_rounded, self.is_large = family, is_rounded, is_large
        self.in_half = in_half
        self.graph, self.outputs, self.kind, self._tensors = armcld.Graph(), [], None, 0

    def place(self, spec):
        """Tensors are serialized in the order in which nodes first name them."""
        if "tensor" in spec:
            return spec
        placed = spec | {"tensor": armcld.Tensor(**spec, name="t")}
        if "shape" in spec and "data" not in spec:
            placed["data"] = noise(self._tensors, spec["dtype"], spec["shape"])
        self._tensors += 1
        return placed

    def add(self, op, inputs, outputs, **params):
        """Returns the first output, for a later node to read. A lone one needs no role."""
        outputs = {"output": outputs} if "dtype" in outputs else outputs
        listed = {
            role: specs if isinstance(specs, list) else [specs] for role, specs in inputs.items()
        }
        listed = {role: [self.place(spec) for spec in specs] for role, specs in listed.items()}
        outputs = {role: self.place(spec) for role, spec in outputs.items()}
        self.graph.add(
            op,
            {role: [spec["tensor"] for spec in specs] for role, specs in listed.items()},
            {role: spec["tensor"] for role, spec in outputs.items()},
            **params,
        )
        inputs = {
            role: specs if isinstance(inputs[role], list) else specs[0]
            for role, specs in listed.items()
        }
        wanted = {
            role: {key: spec[key] for key in spec if key != "tensor"}
            for role, spec in outputs.items()
        }
        results = OPERATORS[op][1](
            {"op": op, "params": params, "inputs": inputs, "outputs": wanted}
        )
        first_input = next(iter(listed.values()))[0]
        # Graphs of one kind launch the same kernels.
        kind = (
            op,
            first_input["dtype"],
            *map(params.get, ("layout", "use_regular_nms", "ties_to_even")),
        )
        is_thin = op == "conv2d" and first_input["shape"][-1] < 4
        self.kind = self.kind or (*kind, is_thin, self.is_large and tuple(first_input["shape"]))
        self.graph.outputs[:] = [spec["tensor"] for spec in outputs.values()]
        self.outputs = [
            np.asarray(results[role]).astype(spec["tensor"].storage)
            for role, spec in outputs.items()
        ]
        first = next(iter(outputs.values()))
        return first | {"data": self.outputs[0], "shape": list(self.outputs[0].shape)}

    def convolve(self, x, channels, size=1, op="conv2d", relu=False, count=None, **params):
        """The output's scale suits noise."""
        dtype, depthwise = x["dtype"], op != "conv2d"
        depth = 1 if depthwise else x["shape"][1 if params.get("layout") == "NCHW" else 3]
        shape = (1, size, size, channels) if depthwise else (channels, size, size, depth)
        weights = tensor(dtype, shape, 0.02, 132)
        if dtype == S8:
            scales = [(16 + channel % 8) / 1024 for channel in range(channels)]
            weights = {
                "dtype": PER_CHANNEL,
                "shape": list(shape),
                "scale": scales,
                "axis": 3 * depthwise,
            }
        bias = tensor(dtype if dtype in FLOATS else "S32", [channels])
        scale = x.get("scale", 1) * (2 * size * round(depth**0.5) + 6)
        output = encoding(dtype, scale, 0 if relu else 125)
        if params.get("output_stage") == "none":
            output = {"dtype": "S32"}
        inputs = {"input": x, "weights": weights, "bias": bias} | (
            {"count": count} if count else {}
        )
        return self.add(op, inputs, output, padding_mode="same", **params)

    def look_up(self, x):
        self.kind = (*self.kind, "mapped")
        result = encoding(x["dtype"], x["scale"])
        return self.add("look_up", {"input": x, "table": result | {"shape": [256]}}, result)

    def add_to(self, x, addend, ties_to_even=False):
        total = encoding(x["dtype"], 1.5 * x["scale"], 117)
        params = {"ties_to_even": True} if ties_to_even else {}
        return self.add("add", {"a": x, "b": addend}, total, **params)


def single(family, op, inputs, outputs, is_rounded=False, is_large=False, **params):
    known = Known(family, is_rounded, is_large)
    known.add(op, inputs, outputs, **params)
    return known

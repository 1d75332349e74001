"""Cases: requests in the conformance format, with NumPy arrays for data."""

import json

import numpy as np

import armcld

GUARD_BYTES = 256
GUARD = 0xA5


def _tensors(ports):
    for role, value in ports.items():
        for spec in value if isinstance(value, list) else [value]:
            yield role, spec


def load_cases(path):
    cases = [json.loads(line) for line in path.read_text().splitlines()]
    for case in cases:
        for _, spec in (*_tensors(case["inputs"]), *_tensors(case["outputs"])):
            if "data" in spec:
                storage = armcld.Tensor(spec["dtype"]).storage
                spec["data"] = np.array(spec["data"], storage).reshape(spec["shape"])
    return cases


def _tensor(spec, shape, data=None):
    quantization = {key: spec[key] for key in ("scale", "zero_point", "axis") if key in spec}
    return armcld.Tensor(spec["dtype"], shape, data=data, **quantization)


def case_graph(case, claim_shapes=False):
    """The case's graph and its run inputs: those that "constant" does not name."""
    graph = armcld.Graph()
    inputs, arrays = {}, []
    for role, spec in _tensors(case["inputs"]):
        data = spec.get("data")
        if data is not None and "shape" in spec:
            data = data.reshape(spec["shape"])
        tensor = _tensor(spec, spec.get("shape"), data)
        inputs.setdefault(role, []).append(tensor)
        if role not in case.get("constant", ()):
            graph.inputs.append(tensor)
            arrays.append(data)
    outputs = {
        role: _tensor(spec, spec.get("shape") if claim_shapes else None)
        for role, spec in case["outputs"].items()
    }
    graph.outputs += outputs.values()
    graph.add(case["op"], inputs, outputs, **case.get("params", {}))
    return graph, arrays


def run_guarded(client, model, arrays):
    """Runs with every tensor in one region, between bytes that must not change."""
    tensors = (*model.inputs, *model.outputs)
    offsets = [GUARD_BYTES]
    for tensor in tensors:
        offsets.append(offsets[-1] + (tensor.nbytes // GUARD_BYTES + 2) * GUARD_BYTES)
    memory = client.shared_array(offsets[-1], np.uint8)
    memory[:] = GUARD
    spans = [slice(at, at + tensor.nbytes) for tensor, at in zip(tensors, offsets, strict=False)]
    views = [
        memory[span].view(tensor.storage).reshape(tensor.shape)
        for tensor, span in zip(tensors, spans, strict=True)
    ]
    for view, array in zip(views, arrays, strict=False):
        view[...] = array
    before = memory.copy()
    outputs = model.run(*views[: len(arrays)], out=views[len(arrays) :])
    changed = memory != before
    for span in spans[len(arrays) :]:
        changed[span] = False
    assert not changed.any(), f"the run wrote at {np.flatnonzero(changed)[:8]}, outside {spans}"
    return [output.copy() for output in outputs]


def run_case(client, case, variants=(), shared=False, **options):
    """Returns {role: array}. `options` go to prepare. A model's first run is always inline."""
    graph, arrays = case_graph(case)
    with client.prepare(graph, variants=variants, **options) as model:
        outputs = run_guarded(client, model, arrays) if shared else model.run(*arrays)
    return dict(zip(case["outputs"], outputs, strict=True))


def describe(case):
    lines = [f"{case.get('name', '')} {case['op']} {case.get('params', {})}".strip()]
    for role, spec in (*_tensors(case["inputs"]), *_tensors(case["outputs"])):
        facts = {key: value for key, value in spec.items() if key != "data"}
        if "data" in spec:
            facts["shape"] = facts.get("shape", list(spec["data"].shape))
        constant = " (constant)" if role in case.get("constant", ()) else ""
        lines.append(f"  {role}{constant}: {str(facts)[:300]}")
    return "\n".join(lines)


def _difference(got, expected, tolerance):
    if got.shape != expected.shape:
        return f"has shape {got.shape}, not {expected.shape}"
    same = (got == expected) | ((got != got) & (expected != expected))
    if tolerance.get("abs") or tolerance.get("rel"):
        wide = expected.astype(np.float64)
        allowed = tolerance.get("abs", 0) + tolerance.get("rel", 0) * np.abs(wide)
        with np.errstate(invalid="ignore"):
            same |= np.isfinite(wide) & (np.abs(got.astype(np.float64) - wide) <= allowed)
    if same.all():
        return None
    first = tuple(map(int, np.unravel_index(np.argmin(same), got.shape)))
    count = got.size - np.count_nonzero(same)
    return (
        f"differs in {count} of {got.size}, first at {first}: {got[first]}, not {expected[first]}"
    )


def assert_outputs(case, got, expected=None, context=""):
    """Compares within the case's tolerance, by default with the case's own output data."""
    __tracebackhide__ = True
    for role, spec in case["outputs"].items():
        wanted = np.asarray(spec["data"] if expected is None else expected[role])
        problem = _difference(got[role], wanted, case.get("tolerance", {}).get(role, {}))
        if problem:
            raise AssertionError(f"{role} {problem} {context}\n{describe(case)}")

"""The operators' random cases and expected results, from the modules in tests/reference."""

import functools
import importlib
import os
import zlib

import numpy as np

from reference import arithmetic, axes, elementwise

from .cases import assert_outputs, case_graph, describe, run_guarded
from .settings import ROOT

SEED = int(os.environ.get("ARMCLD_TEST_SEED", "0"))

OPERATORS = {}
for path in sorted((ROOT / "tests/reference").glob("*.py")):
    OPERATORS |= getattr(importlib.import_module(f"reference.{path.stem}"), "OPERATORS", {})

REDUCTIONS = " ".join(axes.OPERATORS)
# Variants are named FAMILY.WAY. A family serves the operators with FAMILY in their names, and
# these others. check_cases fails if the daemon shows that one is missing.
BORROWERS = {
    "gemm": "conv2d fully_connected transpose_conv2d batch_matmul",
    "layout": "conv2d depthwise_conv2d",
    "nms": "generate_proposals detection_postprocess non_max_suppression",
    "gather": f"strided_slice pad transpose tile transpose_conv2d batch_matmul {REDUCTIONS}",
    "index": "first_rows gather gather_nd pad space_to_batch batch_to_space transpose_conv2d",
    "binary": "add sub mul prelu minimum maximum squared_difference",
    "scalar": f"add sub mul {' '.join(arithmetic.OPERATORS)}",
    "pool": "mean",
    "reduce": REDUCTIONS,
    "arg_max": "arg_min",
    "unary": f"{' '.join((*elementwise.UNARY, *arithmetic.FUNCTIONS))} quantize look_up",
    "convert": "quantize quantize_to_even dequantize",
}
# In the other families each case fits one variant alone, so forcing it would test nothing more.
WITH_RIVALS = ("gemm", "depthwise", "layout", "nms", "arg_max", "resize_bilinear", "softmax")


def serves(variant, op):
    family = variant.partition(".")[0]
    return family in op or op in BORROWERS.get(family, "").split()


def has_rivals(variant):
    return variant.partition(".")[0] in WITH_RIVALS and not variant.endswith(".floats")


def usable_variants(status):
    return [variant["name"] for variant in status["variants"] if not variant["disabled"]]


@functools.cache
def cases_of(op):
    rng = np.random.default_rng([SEED, zlib.crc32(op.encode())])
    cases = OPERATORS[op][0](rng)
    return [{"op": op, "name": f"case {n}", **case, "number": n} for n, case in enumerate(cases)]


@functools.cache
def _expected(op, number):
    return OPERATORS[op][1](cases_of(op)[number])


def check_cases(client, cases, variant=None, shared=True, after_each=None, **options):
    """Compares the daemon with the reference. Returns how many cases the variant could run."""
    count = 0
    for case in cases:
        op = case["op"]
        # Preparing the others, only to find that they do not fit, would compile their programs.
        if variant and variant.startswith("layout.") and case["params"].get("layout") != "NCHW":
            continue
        graph, arrays = case_graph(case)
        try:
            model = client.prepare(graph, variants=[variant] if variant else [], **options)
            with model:
                used = model.info.variants
                if variant and variant not in used:
                    continue
                results = {"inline": model.run(*arrays)}
                if shared:
                    results["shared memory"] = run_guarded(client, model, arrays)
            if after_each:
                after_each()
        except Exception as error:
            raise AssertionError(f"{error}\n{describe(case)}") from error
        assert all(serves(name, op) for name in used), f"BORROWERS lacks {op} for one of {used}"
        for way, outputs in results.items():
            got = dict(zip(case["outputs"], outputs, strict=True))
            assert_outputs(case, got, _expected(op, case["number"]), f"({way}, variants {used})")
        count += 1
    return count

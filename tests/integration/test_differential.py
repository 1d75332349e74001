"""Every operator and kernel variant against an independent reference, on seeded random cases.

ARMCLD_TEST_SEED picks other cases.
"""

import pytest

import armcld
import harness
from harness.layer import layer
from harness.references import OPERATORS, cases_of, check_cases, has_rivals, serves, usable_variants

# No single operator uses a kernel for several layers; test_fusion.py has those.
# Nor does one multiply in half unasked; test_precision.py has that.
FUSED = ("separable.", "formula.", "moments.", "pooled.", "filtered.", "gemm.halves")
VARIANTS = [name for name in usable_variants(harness.device_status()) if not name.startswith(FUSED)]
PAIRS = [
    (op, name) for op in OPERATORS for name in VARIANTS if serves(name, op) and has_rivals(name)
]


# all_rows needs another node before it; test_rows.py has it.
@pytest.mark.parametrize("op", [op for op in armcld.operators() if op != "all_rows"])
def test_operator_has_cases(op):
    assert op in OPERATORS, f"no module in tests/reference has {op}"
    assert cases_of(op)


def test_no_variant_fails_its_self_test(client):
    assert not [variant for variant in client.self_test()["variants"] if variant["disabled"]]


@pytest.mark.parametrize("variant", VARIANTS)
def test_variant_is_used_by_some_case(client, variant):
    cases = (case for op in OPERATORS if serves(variant, op) for case in cases_of(op))
    assert any(check_cases(client, [case], variant) for case in cases)


@pytest.mark.slow
@pytest.mark.parametrize("op", OPERATORS)
def test_operator(client, op):
    assert check_cases(client, cases_of(op)) == len(cases_of(op))


@pytest.mark.slow
@pytest.mark.parametrize(("op", "variant"), PAIRS)
def test_variant(client, op, variant):
    if not check_cases(client, cases_of(op), variant):
        pytest.skip(f"{variant} fits no case of {op}")


@pytest.mark.slow
@pytest.mark.skipif("gemm.x86_avx512" not in VARIANTS, reason="the other tests use this width")
@pytest.mark.parametrize(
    ("op", "variant"), [("conv2d", "gemm.x86_floats"), ("depthwise_conv2d", "depthwise.x86_floats")]
)
def test_floats_without_avx512(start_daemon, op, variant):
    daemon = start_daemon(env={"POCL_LLVM_CPU_NAME": "haswell", "POCL_KERNELLIB_NAME": "avx2"})
    with daemon.connect() as client:
        if "gemm.x86_avx512" in usable_variants(client.status()):
            pytest.skip("this build of PoCL has one target")
        cases = [case for case in cases_of(op) if case["inputs"]["input"]["dtype"] == "F32"]
        assert check_cases(client, cases, variant) > 3


@pytest.fixture(scope="module")
def guarded_client():
    with harness.Daemon(env=layer(guards=1)) as daemon, daemon.connect() as client:
        yield client


@pytest.mark.slow
@pytest.mark.parametrize(("op", "variant"), [*((op, None) for op in OPERATORS), *PAIRS])
def test_guard_bytes_on_the_device(guarded_client, op, variant):
    """The layer poisons new buffers, and ends the worker if a kernel writes past one."""
    if not check_cases(guarded_client, cases_of(op), variant, shared=False, share_memory=False):
        pytest.skip(f"{variant} fits no case of {op}")

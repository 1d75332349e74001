"""Other projects' published cases, and the edge cases, through the socket."""

import pytest

import armcld
import harness

FILES = [*sorted(harness.SHARED.glob("conformance/*.jsonl")), *harness.SHARED.glob("edge*/*.jsonl")]
CASES = [case for path in FILES for case in harness.load_cases(path)]
WEIGHTS = ("weights", "bias", "b", "anchors")


def parametrize(cases):
    return pytest.mark.parametrize(
        "case", cases, ids=[f"{case['op']}:{case['name']}" for case in cases]
    )


def test_every_published_case_is_there(shared):
    assert sum(len(harness.load_cases(path)) for path in shared.glob("conformance/*.jsonl")) >= 302


@parametrize([case for case in CASES if "valid" not in case])
def test_case(client, case):
    harness.assert_outputs(case, harness.run_case(client, case), context="(inline)")
    prepared = {**case, "constant": WEIGHTS}
    got = harness.run_case(client, prepared, shared=True)
    harness.assert_outputs(prepared, got, context="(shared memory)")


@parametrize([case for case in CASES if "valid" in case])
def test_validate(client, case):
    def validate():
        return client.validate(harness.case_graph(case, claim_shapes=True)[0])

    if case["valid"]:
        for spec, tensor in zip(case["outputs"].values(), validate().outputs, strict=False):
            assert tensor.shape == tuple(spec["shape"])
    else:
        with pytest.raises(armcld.InvalidError) as refusal:
            validate()
        assert refusal.value.code == case["reason"], refusal.value.message

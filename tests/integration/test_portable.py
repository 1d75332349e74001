"""The small random cases on two other OpenCL implementations.

Oclgrind interprets the kernels and reports accesses out of bounds and data races. Mesa's rusticl
has a compiler of its own, which must arrive at the same integers.
"""

from pathlib import Path

import pytest

import harness
from harness.daemon import wait_for_device
from harness.layer import layer
from harness.references import OPERATORS, cases_of, check_cases, has_rivals, serves, usable_variants
from harness.tangles import check_tangle

pytestmark = pytest.mark.portable

RUSTICL = Path("/etc/OpenCL/vendors/rusticl.icd")
OCLGRIND = Path("/usr/lib/oclgrind/liboclgrind-rt-icd.so")


def check_small_cases(daemon, op, forces_variants=True, **options):
    cases = [case for case in cases_of(op) if not case.get("large")]
    with daemon.connect() as client:
        variants = [name for name in usable_variants(wait_for_device(client)) if serves(name, op)]
        counts = [
            check_cases(client, cases, name, False, **options)
            for name in variants
            if forces_variants and has_rivals(name)
        ]
        if max(counts, default=0) < len(cases):
            counts.append(check_cases(client, cases, None, False, **options))
        status = client.status()
    assert any(counts)
    assert status["device"]["worker_restarts"] == 0, daemon.log()
    left = usable_variants(status)
    assert set(variants) <= set(left), f"a variant failed its known-answer test:\n{daemon.log()}"


@pytest.fixture(scope="module")
def rusticl():
    harness.require(RUSTICL.exists(), "Mesa rusticl")
    env = {"RUSTICL_ENABLE": "llvmpipe", "OCL_ICD_VENDORS": RUSTICL, "OCL_ICD_FILENAMES": None}
    with harness.Daemon(env=env, device=None) as daemon, daemon.connect() as client:
        assert "llvmpipe" in wait_for_device(client)["device"]["name"]
        yield daemon


@pytest.mark.parametrize("op", OPERATORS)
def test_rusticl_gives_the_same_results(rusticl, op):
    check_small_cases(rusticl, op, forces_variants=False)


@pytest.mark.thorough
@pytest.mark.parametrize("op", OPERATORS)
def test_rusticl_gives_the_same_results_with_every_variant(rusticl, op):
    check_small_cases(rusticl, op)


@pytest.fixture
def oclgrind(start_daemon, tmp_path):
    """A daemon, and a check that Oclgrind has found nothing so far."""
    harness.require(OCLGRIND.exists(), "Oclgrind")
    log = tmp_path / "oclgrind.log"
    env = {"OCL_ICD_VENDORS": OCLGRIND, "OCL_ICD_FILENAMES": None, "OCLGRIND_LOG": log}
    env |= {"OCLGRIND_DATA_RACES": 1, "OCLGRIND_MAX_ERRORS": 3}
    # Oclgrind is not thread-safe: two builds at once crash it.
    daemon = start_daemon(env=env | layer(serial=1), device=None)
    with daemon.connect() as client:
        assert "Oclgrind" in wait_for_device(client)["device"]["name"]

    def check_log():
        assert not log.read_text(), log.read_text()

    return daemon, check_log


@pytest.mark.parametrize("op", OPERATORS)
def test_oclgrind_finds_nothing(oclgrind, op):
    daemon, check_log = oclgrind
    # It misses an overrun that stays inside a buffer, so each tensor gets its own.
    check_small_cases(daemon, op, after_each=check_log, share_memory=False)


def test_fused_graphs(rusticl, oclgrind):
    for daemon in (rusticl, oclgrind[0]):
        with daemon.connect() as client:
            for seed in range(3):
                assert check_tangle(client, seed, 24, share_memory=False) > 0
            assert not [variant for variant in client.status()["variants"] if variant["disabled"]]
    oclgrind[1]()

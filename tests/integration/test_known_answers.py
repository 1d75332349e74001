"""Every kernel gives a known answer before a client gets a result from it."""

import re

import numpy as np
import pytest
from serving import assert_runs, transposer

import armcld
import harness
from harness import known_answers
from harness.known import noise
from harness.known_graphs import known_graphs
from harness.layer import launches, layer
from harness.references import usable_variants
from harness.settings import ROOT

USABLE = usable_variants(harness.device_status())
# The folders and files whose kernels only some devices can run.
NEEDS = {
    "nvidia": "gemm.tensor_core",
    "x86": "gemm.x86_avx2",
    "neon": "gemm.neon",
    "matrix_nms.h": "nms.matrix",
    "gemm_bytes.cl": "gemm.x86_bytes",
    "depthwise_bytes.cl": "depthwise.x86_bytes",
    "look_up.cl": "unary.x86_avx512",
    "softmax.cl": "softmax.x86_avx512",
}
DEFINITION = re.compile(r"(?:\b(?:__)?kernel\s|GROUP_KERNEL\s|KERNEL_OF\().*?void\s+(\w+)\(", re.S)


def kernels_in_the_sources():
    names = set()
    for path in (ROOT / "kernels").glob("*/*"):
        if any(part in NEEDS and NEEDS[part] not in USABLE for part in path.parts[-2:]):
            continue
        code = re.sub(r"//.*|#define(.*\\\n)*.*", "", path.read_text())
        names |= {*DEFINITION.findall(code), *re.findall(r"^TRANSPOSE_\w+\((\w+)", code, re.M)}
    return sorted(names)


class Filled(armcld.Graph):
    """A known graph with its noise written out, as a client must send it."""

    def __init__(self, known):
        self.message = harness.message_class("Graph").FromString(known.graph.serialize())
        for number, tensor in enumerate(self.message.tensors):
            if tensor.HasField("shape") and not tensor.HasField("data"):
                dtype = armcld._protocol.enum_name("Dtype", tensor.dtype)
                tensor.data = noise(number, dtype.upper(), tuple(tensor.shape.dims)).tobytes()

    def serialize(self):
        return self.message.SerializeToString()


def run(client, known, variant, **options):
    precision = "f16" if known.in_half else None
    with client.prepare(Filled(known), variants=[variant], precision=precision, **options) as model:
        return model.run(), model.info.variants


def assert_right(outputs, known):
    for got, expected in zip(outputs, known.outputs, strict=True):
        np.testing.assert_allclose(got, expected, 1e-4 * known.is_rounded, 1e-6 * known.is_rounded)


@pytest.fixture(scope="module")
def users(tmp_path_factory):
    """For each kernel, a graph and a variant that launch it."""
    folder, found, kinds = tmp_path_factory.mktemp("users"), {}, {}
    for known in known_graphs():
        kinds.setdefault((known.family, known.kind), known)
    with harness.Daemon(env=layer(folder=folder)) as daemon, daemon.connect() as client:
        for (family, _), known in kinds.items():
            for variant in (name for name in USABLE if name.startswith(f"{family}.")):
                if variant not in run(client, known, variant)[1]:
                    continue
                # Again, now that the trace holds no tests.
                (folder / "trace").write_text("")
                assert_right(run(client, known, variant, share_memory=False)[0], known)
                for kernel, *_ in launches(folder):
                    found.setdefault(kernel, (known, variant))
    return found


@pytest.mark.slow
@pytest.mark.parametrize("kernel", kernels_in_the_sources())
def test_a_spoiled_kernel_is_caught(users, untested_cache, start_daemon, kernel):
    known, variant = users[kernel]
    daemon = start_daemon(cache_dir=untested_cache, env=layer(spoil_kernel=kernel))
    with daemon.connect() as client:
        try:
            assert_right(run(client, known, variant)[0], known)
        except armcld.Error as error:
            refusal = error
        else:
            refusal = None
        status = client.status()
    named = rf"failed its known-answer test.*\b{kernel}\b.*: the result is wrong"
    assert re.search(named, daemon.log())
    assert not refusal or (refusal.code == "unsupported" and re.search(named, refusal.message))
    assert set(usable_variants(status)) < set(USABLE)
    assert status["device"]["worker_restarts"] == 0


@pytest.mark.slow
def test_every_kernel_that_runs_is_found_in_the_sources(users):
    assert sorted(users) == kernels_in_the_sources()


def test_the_stored_answers_are_the_references():
    stored = (ROOT / "daemon/worker/programs/known_answers.c").read_text()
    # NumPy's exp may differ in its last digit from one version to the next.
    value = re.compile(r"(-?\d\.\d+e[+-]\d+)F")
    ours, theirs = value.split(stored), value.split(known_answers.source())
    assert ours[::2] == theirs[::2]
    np.testing.assert_allclose(np.double(ours[1::2]), np.double(theirs[1::2]), rtol=2e-6)


def test_a_pass_is_remembered(untested_cache, start_daemon, tmp_path):
    def launches_at_prepare():
        (tmp_path / "trace").write_text("")
        daemon = start_daemon(cache_dir=untested_cache, env=layer(folder=tmp_path))
        with daemon.connect() as fresh:
            fresh.prepare(transposer())
        daemon.stop()
        return {kernel for kernel, *_ in launches(tmp_path)}

    assert launches_at_prepare() == {"gather"}
    assert launches_at_prepare() == set()


def test_a_variant_without_a_rival_gets_another_build(start_daemon, tmp_path):
    """A build can fail for a cause that passes."""
    (tmp_path / "no_builds").touch()
    daemon = start_daemon(cache_dir=tmp_path, env=layer(folder=tmp_path))
    with daemon.connect() as client:
        with pytest.raises(armcld.Error, match=r"gather\.portable.*cannot build"):
            client.prepare(transposer())
        (tmp_path / "no_builds").unlink()
        assert_runs(client.prepare(transposer()))
        assert usable_variants(client.status()) == USABLE


def test_a_client_may_name_any_number_of_variants(client):
    assert client.prepare(transposer(), variants=USABLE * 3).info.variants == ("gather.portable",)

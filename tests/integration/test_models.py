"""Published models: their golden outputs, and what MobileNetV2 may cost."""

from pathlib import Path

import numpy as np
import pytest

from harness import zoo

MOBILENET = "mobilenet_v2_1.0_224_uint8"
QUICK = (MOBILENET, "tiny_ad_int8")
MODELS = [
    "mobilenet_v1_0.25_128_uint8",
    "mobilenet_v1_0.75_192_uint8",
    MOBILENET,
    "mobilenet_v2_1.0_224_int8",
    "deeplabv3_mnv2_0.5_513_uint8",
    "ssd_mobilenet_v1_300_uint8",
    "tiny_kws_int8",
    "tiny_ad_int8",
    "tiny_resnet_float32",
]


def model_path(shared, name):
    return shared / "models" / name / "model.tflite"


def arrays(shared, name, kind, case):
    return [np.load(path) for path in sorted((shared / "models" / name).glob(f"{kind}_{case}_*"))]


def assert_golden(outputs, goldens):
    for output, golden in zip(outputs, goldens, strict=True):
        assert (output.dtype, output.shape) == (golden.dtype, golden.shape)
        if golden.dtype.kind == "f":
            np.testing.assert_allclose(output, golden, rtol=0, atol=1e-4 * np.ptp(golden))
        else:
            np.testing.assert_array_equal(output, golden)


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=() if name in QUICK else pytest.mark.slow) for name in MODELS]
)
def test_goldens(client, shared, name):
    with client.load_model(model_path(shared, name)) as model:
        for case in (0, 1):
            outputs = model.run(*arrays(shared, name, "input", case))
            assert_golden(outputs, arrays(shared, name, "output", case))


@pytest.mark.slow
@pytest.mark.parametrize("folder", zoo.FOLDERS + zoo.ONNX_FOLDERS, ids=lambda folder: folder.name)
def test_zoo(client, folder):
    cases = list(zoo.cases(folder))
    shapes = {port: array.shape for port, array in enumerate(cases[0][0])}
    with client.load_model(next(folder.glob("model.*")), input_shapes=shapes) as model:
        for inputs, expected in cases:
            zoo.assert_within_tolerance(folder, model.run(*inputs), expected)


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in MODELS if "deeplab" not in name])
def test_a_batch_gives_each_sample_its_golden(client, shared, name):
    def batch(kind):
        samples = [arrays(shared, name, kind, case) for case in (0, 1, 0)]
        return [np.concatenate(parts) for parts in zip(*samples, strict=True)]

    with client.prepare(model_path(shared, name), batch_size=3) as model:
        assert_golden(model.run(*batch("input")), batch("output"))


@pytest.mark.parametrize(
    "name", [MOBILENET, pytest.param("mobilenet_v2_1.0_224_int8", marks=pytest.mark.slow)]
)
def test_mobilenet_needs_few_programs_and_little_memory(client, shared, name):
    # The weights are nearly all of the file. The most that is live at once is the second block's
    # expansion and the depthwise layer that reads it.
    weights = min(model_path(shared, name).stat().st_size, 3_580_000)
    live = 112 * 112 * 96 + 56 * 56 * 96
    with client.load_model(model_path(shared, name)) as model:
        assert 1 <= model.info.programs <= 20
        assert model.info.device_bytes <= 1.5 * (weights + live)


def test_mobilenet_uses_the_kernels_made_for_its_device(client, shared):
    device = client.status()["device"]
    on_x86 = device["type"] == "cpu" and "avx2" in Path("/proc/cpuinfo").read_text().split()
    if not on_x86 and "NVIDIA" not in device["name"]:
        pytest.skip("this device has no kernels of its own")
    with client.load_model(model_path(shared, MOBILENET)) as model:
        products = [name for name in model.info.variants if name.startswith("gemm.")]
    assert any(name.startswith("gemm.x86" if on_x86 else "gemm.tensor_core") for name in products)
    assert not [variant for variant in client.status()["variants"] if variant["disabled"]]


def test_a_warm_cache_compiles_nothing(client, daemon, start_daemon, shared):
    client.load_model(model_path(shared, MOBILENET)).close()
    for _ in range(2):  # the first may yet have to fill the cache
        fresh = start_daemon(cache_dir=daemon.cache_dir)
        with fresh.connect() as other, other.load_model(model_path(shared, MOBILENET)) as model:
            outputs = model.run(*arrays(shared, MOBILENET, "input", 0))
            compiled = other.status()["programs_compiled"]
        fresh.stop()
    assert compiled == 0
    assert_golden(outputs, arrays(shared, MOBILENET, "output", 0))


def test_clients_share_the_weights(start_daemon, shared):
    daemon, path = start_daemon(), model_path(shared, MOBILENET)
    with daemon.connect() as first, daemon.connect() as second:
        original = first.load_model(path)
        alone = first.status()["device"]["used_bytes"]
        model = second.load_model(path.read_bytes())
        together = first.status()["device"]["used_bytes"]
        assert alone > path.stat().st_size * 0.9
        assert together - alone < path.stat().st_size * 0.6
        original.close()
        outputs = model.run(*arrays(shared, MOBILENET, "input", 1))
    assert_golden(outputs, arrays(shared, MOBILENET, "output", 1))

"""Times armcld and its peers in one run, and prints the ratios.

    python3 tests/bench/peers.py [--device SELECTOR] [--no-peers] [--profile] [GROUP...]

The peers are PyTorch on an NVIDIA GPU, and LiteRT (ai-edge-litert) for models on anything else.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "client/python"), str(ROOT / "tests")]

import numpy as np

import armcld
import harness
from harness.processes import cpu_seconds, daemon_pids
from harness.settings import BUILD, SHARED
from reference import linear_cases
from reference.linear import PER_CHANNEL, S8, U8

INT8, UINT8 = (S8, PER_CHANNEL), (U8, U8)


def samples_of(measure, seconds=0.3):
    """The median of what `measure` returns, once a first period has warmed the clocks."""
    for _ in range(2):
        samples, end = [], time.monotonic() + seconds
        while len(samples) < 5 or time.monotonic() < end:
            samples.append(measure())
    return statistics.median(samples)


def wall_us(work):
    def measure():
        start = time.perf_counter()
        work()
        return (time.perf_counter() - start) * 1e6

    return samples_of(measure, 0.5)


class Bench:
    def __init__(self, daemon, options):
        self.socket, self.client, self.options = daemon.socket, daemon.connect(), options
        harness.daemon.wait_for_device(self.client)
        status = self.client.status()
        self.device = status["device"]["name"]
        self.variants = [variant["name"] for variant in status["variants"]]
        self.nvidia = "gemm.dot_dp4a" in self.variants
        self.rng = np.random.default_rng(0)

    def torch(self, function, *args):
        if not self.nvidia or self.options.no_peers:
            return None
        import peers_torch

        return getattr(peers_torch, function)(*args)

    def bare(self, what):
        command = [BUILD / "tests/bench/peers_bare", self.device, what]
        return json.loads(subprocess.check_output(command))

    def device_us(self, model):
        inputs = [self.client.shared_array(t.shape, t.storage) for t in model.inputs]
        outputs = [self.client.shared_array(t.shape, t.storage) for t in model.outputs]
        for array in inputs:
            array[...] = self.rng.integers(0, 256, array.shape, np.uint8)
        us = samples_of(lambda: model.run(*inputs, out=outputs).device_ns / 1e3)
        self.profile(model, inputs, outputs)
        return us

    def profile(self, model, inputs, outputs):
        if self.options.profile:
            for dispatch in model.run(*inputs, out=outputs, profile=True).dispatches:
                print(f"{dispatch.device_ns / 1e3:13.1f}  {dispatch.kernel:22} {dispatch.node}")

    def operator_us(self, op, types, shapes, axis, depth, variant=None, **params):
        """With constant weights and bias, requantized to 8 bits."""
        roles = ("a", "b") if op == "gemm_lowp" else ("input", "weights")
        inputs = {
            role: linear_cases.tensor(self.rng, dtype, shape, axis)
            for role, dtype, shape in zip(roles, types, shapes, strict=True)
        }
        bias = self.rng.integers(-5000, 5000, shapes[1][axis], np.int32)
        inputs["bias"] = {"dtype": "S32", "shape": bias.shape, "data": bias}
        output = {"dtype": types[0], "scale": 0.05 * depth**0.5, "zero_point": 3}
        case = {"op": op, "inputs": inputs, "outputs": {"output": output}, "params": params}
        graph, _ = harness.case_graph(case | {"constant": [roles[1], "bias"]})
        with self.client.prepare(graph, variants=[variant] if variant else []) as model:
            assert not variant or variant in model.info.variants, f"{variant} was not used"
            return self.device_us(model)

    def gemm_us(self, m, n, k, types=INT8, variant=None):
        return self.operator_us("gemm_lowp", types, [(m, k), (k, n)], 1, k, variant)

    def client_us(self, path, *arguments, runs):
        command = [
            BUILD / "client/armclctl",
            "--socket",
            self.socket,
            "bench",
            path,
            "--json",
            "--runs",
            str(runs),
            *arguments,
        ]
        return json.loads(subprocess.check_output(command))["p50_us"]


def gemm(bench):
    if "gemm.x86_avx2" in bench.variants:
        yield (
            "GEMM 1024³ on AVX2 / bare register tile",
            bench.gemm_us(1024, 1024, 1024, variant="gemm.x86_avx2"),
            bench.bare("tile")["us"],
        )
        return
    for shape in (
        (4096, 4096, 4096),
        (4093, 4001, 4099),
        (1024, 1024, 1024),
        (200704, 144, 24),
        (200703, 141, 23),
        (2007040, 144, 24),
    ):
        yield (
            "GEMM {}x{}x{} / cuBLASLt".format(*shape),
            bench.gemm_us(*shape),
            bench.torch("gemm", *shape),
        )
    for shape in ((4096, 4096, 4096), (200704, 144, 24)):
        yield (
            "GEMM {}x{}x{} uint8 / cuBLASLt".format(*shape),
            bench.gemm_us(*shape, UINT8),
            bench.torch("gemm", *shape),
        )


def dot(bench):
    if bench.nvidia:
        rate = bench.bare("dp4a")["operations_per_us"]
        for side, types in ((1024, INT8), (4096, INT8), (1001, INT8), (4096, UINT8)):
            ours = bench.gemm_us(side, side, side, types, "gemm.dot_dp4a")
            yield f"dot kernel {side}³ {types[0]} / dp4a peak", ours, 2 * side**3 / rate


def depthwise(bench):
    usual = {
        "batch": 64 if bench.nvidia else 2,
        "side": 56,
        "channels": 144,
        "size": 3,
        "stride": 1,
    }
    changes = [
        {},
        {"types": UINT8},
        {"side": 57, "channels": 141},
        {"size": 5},
        {"stride": 2},
        {"layout": "NCHW"},
        {"layout": "NCHW", "side": 57, "channels": 141},
        {"side": 14, "channels": 2304},
        {"layout": "NCHW", "side": 14, "channels": 2304},
        {"batch": 10 * usual["batch"]},
    ]
    for change in changes:
        batch, side, channels, size, stride = ((usual | change)[key] for key in usual)
        layout = change.get("layout", "NHWC")
        shape = (batch, side, side, channels) if layout == "NHWC" else (batch, channels, side, side)
        params = {"layout": layout, "stride": (stride, stride), "padding_mode": "same"}
        types = change.get("types", INT8)
        ours = bench.operator_us(
            "depthwise_conv2d", types, [shape, (1, size, size, channels)], 3, size * size, **params
        )
        label = f"depthwise {size}x{size}/{stride} {'x'.join(map(str, shape))} {types[0]} / cuDNN"
        yield label, ours, bench.torch("depthwise", batch, side, channels, size, stride)


def halves(bench):
    batch, side, channels = 8 if bench.nvidia else 1, 56, 128
    x, result = armcld.Tensor("F16", (batch, side, side, channels)), armcld.Tensor("F16")
    weights = np.float16(bench.rng.normal(0, 0.05, (channels, 3, 3, channels)))
    graph = armcld.Graph([x], [result])
    inputs = {"input": x, "weights": armcld.Tensor("F16", data=weights)}
    graph.add("conv2d", inputs, {"output": result}, padding_mode="same")
    with bench.client.prepare(graph, precision="f16") as model:
        label = f"F16 convolution 3x3 {batch}x{side}x{side}x{channels} / cuDNN"
        yield label, bench.device_us(model), bench.torch("convolution", batch, side, channels)


def proposals(bench):
    import proposals

    return proposals.rows(bench.client, bench.nvidia and not bench.options.no_peers)


def litert_us(path):
    from ai_edge_litert.interpreter import Interpreter

    lite = Interpreter(str(path), num_threads=len(os.sched_getaffinity(0)))
    lite.allocate_tensors()
    port = lite.get_input_details()[0]
    noise = np.random.default_rng(0).integers(0, 128, port["shape"])
    lite.set_tensor(port["index"], noise.astype(port["dtype"]))
    return wall_us(lite.invoke)


def models(bench):
    def measure(path, batch, runs):
        if bench.options.profile:
            with bench.client.prepare(path, batch_size=batch) as model:
                print(f"    {bench.device_us(model):9.1f}  on the device")
        return bench.client_us(path, "--batch", str(batch), runs=runs)

    if bench.nvidia:
        for types in ("int8", "uint8"):
            for batch in (1, 64):
                ours = measure(
                    SHARED / f"models/mobilenet_v2_1.0_224_{types}/model.tflite", batch, 300
                )
                yield (
                    f"MobileNetV2 {types}, batch {batch} / PyTorch",
                    ours,
                    bench.torch("mobilenet_v2", batch),
                )
        return
    for path in sorted(SHARED.glob("models/*int8/model.tflite")):
        ours = measure(path, 1, 20 if "deeplab" in str(path) else 100)
        yield (
            f"{path.parent.name} / LiteRT",
            ours,
            None if bench.options.no_peers else litert_us(path),
        )


SPEED_SET = """
    mobilenet_v2_1.0_224_int8 ssd_mobilenet_v1_300_uint8 deeplabv3_mnv2_0.5_513_uint8
    mobilenet_edgetpu_0.75_224_int8 mobilenet_v3_small_224_uint8 arm_ssd_mnv3_int8 bisenetv2_int8
    yolo_fastest_int8 yolov5n_int8 openmv_yolov8n_192 blazeface_128_float16 mp_palm_lite
    mp_face_landmark"""


def zoo(bench):
    """The two take turns, and each keeps its best median. On a GPU both store floats in half."""
    flags, runs = (["--precision", "f16"], 200) if bench.nvidia else ([], 30)

    def peer_us(path):
        if bench.options.no_peers:
            return 0
        return bench.torch("tflite_model", path) if bench.nvidia else litert_us(path)

    times = []
    for name in SPEED_SET.split():
        path = next(SHARED.glob(f"**/{name}/model.tflite"))
        if bench.options.profile:
            with bench.client.prepare(path, precision="f16" if flags else None) as model:
                print(f"    {bench.device_us(model):9.1f}  on the device")
        rounds = [(bench.client_us(path, *flags, runs=runs), peer_us(path)) for _ in range(3)]
        times.append(np.min(rounds, 0))
        yield f"{name} / {'PyTorch' if bench.nvidia else 'LiteRT'}", *times[-1]
    yield "geometric mean", *np.prod(times, 0) ** (1 / len(times))


def formats(bench):
    import mobilenet_onnx

    ours = Path(bench.socket).with_name("model.onnx")
    ours.write_bytes(mobilenet_onnx.model_bytes())
    paths = ours, SHARED / "models/mobilenet_v2_1.0_224_int8/model.tflite"
    rounds = [[bench.client_us(path, runs=50) for path in paths] for _ in range(15)]
    yield "MobileNetV2 int8 from ONNX / from .tflite", *np.median(rounds, 0)


def rcnn(bench):
    if bench.nvidia and not bench.options.no_peers:
        import peers_rcnn

        yield from peers_rcnn.rows(bench, Path(bench.socket).with_name("rcnn.onnx"), wall_us)


def serving(bench):
    tiny = {"dtype": "F32", "shape": [1]}
    request = {"op": "add", "inputs": {"a": tiny, "b": tiny}, "outputs": {"output": tiny}}
    path = Path(bench.socket).with_name("tiny.json")
    path.write_text(json.dumps(request))
    # Alternately, since wake-ups vary from one second to the next.
    rounds = [bench.bare("serving") | {"us": bench.client_us(path, runs=2000)} for _ in range(5)]
    us, enqueue_us, echo_us = (
        statistics.median(times[key] for times in rounds) for key in ("us", "enqueue_us", "echo_us")
    )
    yield "added to a tiny run / socket echo", us - enqueue_us, echo_us


def frugality(bench):
    """What a camera costs the host once it runs. On a CPU device that includes the kernels."""

    def sample():
        status = bench.client.status()
        return np.array([sum(map(cpu_seconds, daemon_pids(status))), status["runs"]])

    for name in SPEED_SET.split()[:2]:
        path = SHARED / f"models/{name}/model.tflite"
        with bench.client.prepare(path), ThreadPoolExecutor() as threads:
            us = threads.submit(bench.client_us, path, "--rate", "30", runs=240)
            time.sleep(4)  # until the daemon has tidied up after the load
            before = sample()
            time.sleep(3.5)
            seconds, runs = sample() - before
        yield f"{name} at 30 Hz: daemon's CPU / run time", seconds / runs * 1e6, us.result()


GROUPS = {
    group.__name__: group
    for groups in (
        (gemm, dot, depthwise, halves, proposals),
        (models, zoo, formats, rcnn, serving, frugality),
    )
    for group in groups
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    parser.add_argument("--device", help="as for armcld")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--profile", action="store_true", help="also time each dispatch")
    options = parser.parse_args()
    with harness.Daemon(device=options.device) as daemon:
        bench = Bench(daemon, options)
        print(f"{bench.device}\n{'work / peer':62}{'armcld µs':>11}{'peer µs':>11}{'ratio':>7}")
        for name in options.groups or GROUPS:
            for label, ours, peer in GROUPS[name](bench):
                compared = f"{peer:11.1f}{ours / peer:7.2f}" if peer else ""
                print(f"{label:62}{ours:11.1f}{compared}", flush=True)


if __name__ == "__main__":
    main()

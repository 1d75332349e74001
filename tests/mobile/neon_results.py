"""Usage: neon_results.py SOCKET SUFFIX STRIDE

The NEON variants of that daemon must give exact results. Emulated, a program takes many seconds
to build. So this runs two models, and one random case in every STRIDE.
"""

import sys

import numpy as np

import armcld
from harness import zoo
from harness.daemon import wait_for_device
from harness.references import cases_of, check_cases
from harness.settings import SHARED

MODELS = ("tiny_kws_int8", "mobilenet_v1_0.25_128_uint8")


def fitting(op):
    """Integer cases, and for depthwise those with a square window and a vector of channels."""
    shapes = ((case, case["inputs"]["weights"]) for case in cases_of(op) if not case.get("large"))
    return [
        case
        for case, weights in shapes
        if weights["dtype"].startswith("Q")
        and (
            op == "conv2d"
            or (weights["shape"][1] == weights["shape"][2] in (3, 5) and weights["shape"][3] >= 16)
        )
    ]


def main(socket, suffix, stride):
    variants = {"conv2d": f"gemm.{suffix}", "depthwise_conv2d": f"depthwise.{suffix}"}
    with armcld.connect(socket, timeout=None) as client:
        print(wait_for_device(client)["device"]["driver"], end=": ")
        for name in MODELS:
            with client.load_model(SHARED / "models" / name / "model.tflite") as model:
                assert set(variants.values()) <= set(model.info.variants), model.info.variants
                for inputs, expected in zoo.cases(SHARED / "models" / name):
                    np.testing.assert_array_equal(model.run(*inputs), expected)
        counts = [
            check_cases(client, fitting(op)[::stride], name, False) for op, name in variants.items()
        ]
        status = client.status()
    assert all(counts)
    assert not [variant for variant in status["variants"] if variant["disabled"]]
    assert status["device"]["worker_restarts"] == 0
    print(f"*.{suffix} is exact on {len(MODELS)} models and {sum(counts)} cases")


if __name__ == "__main__":
    main(*sys.argv[1:3], int(sys.argv[3]))

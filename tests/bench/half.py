"""Prints how far precision=f16 takes the zoo's float models from their results in binary32.

    python3 tests/bench/half.py [--device SELECTOR] [--as-phone]

The exit status is 1 if a top class or box changes.
"""

import argparse
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "client/python"), str(ROOT / "tests")]

import numpy as np

import harness
from harness import zoo
from harness.layer import layer

CLASSIFIERS = ("tiny_kws_hybrid", "text_movie_review", "lytnet", "ppocr_cls")
# For each detector, what ranks its boxes.
SCORES = {
    "blazeface_128_float16": lambda outputs: outputs[1],
    "mp_palm_lite": lambda outputs: outputs[1],
    "mp_face_sparse": lambda outputs: outputs[1],
    "ultraface_rfb": lambda outputs: min(outputs, key=np.size)[..., 1],
    "ultraface_slim320": lambda outputs: outputs[0][..., 1],
    "yolox_nano": lambda outputs: outputs[0][..., 4:5] * outputs[0][..., 5:],
} | dict.fromkeys(CLASSIFIERS, lambda outputs: outputs[0])


def compare(client, folder):
    """Yields, for each case, the worst error over its output's peak, and whether the top stays."""
    for stored, _ in zoo.cases(folder):
        # In the stored picture, whose pixels are below 1, a YOLOX sees nothing to rank.
        inputs = [array * 255 if "yolox" in folder.name else array for array in stored]
        shapes = {port: array.shape for port, array in enumerate(inputs)}
        results = []
        for precision in ("f32", "f16"):
            path = next(folder.glob("model.*[ex]"))
            with client.prepare(path, input_shapes=shapes, precision=precision) as model:
                results.append([np.float64(output) for output in model.run(*inputs)])
        errors = [
            np.abs(half - whole).max(initial=0) / np.abs(whole).max(initial=1e-3)
            for whole, half in zip(*results, strict=True)
        ]
        scores = SCORES.get(folder.name)
        yield (
            max(errors),
            not scores or np.argmax(scores(results[0])) == np.argmax(scores(results[1])),
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", help="as for armcld")
    parser.add_argument("--as-phone", action="store_true", help="emulate a Mali's half arithmetic")
    options = parser.parse_args()
    phone = {"name": "Mali-G610", "extensions": "cl_khr_fp16", "gpu": 1, "compute_units": 4}
    env, all_stay = layer(**phone) if options.as_phone else {}, True
    with harness.Daemon(device=options.device, env=env) as daemon, daemon.connect() as client:
        print(harness.daemon.wait_for_device(client)["device"]["name"])
        for folder in zoo.FOLDERS + zoo.ONNX_FOLDERS:
            errors, stays = zip(*compare(client, folder), strict=True)
            if not any(errors):  # it has no float product
                continue
            top = ("same top" if all(stays) else "OTHER TOP") * (folder.name in SCORES)
            print(f"{folder.name:28}{max(errors):9.2%}  {top}", flush=True)
            all_stay &= all(stays)
    sys.exit(not all_stay)


if __name__ == "__main__":
    main()

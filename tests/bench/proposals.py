"""generate_proposals, beside torch.topk and torchvision's nms on the same decoded boxes.

PYTHONPATH=client/python:tests python3 tests/bench/proposals.py [--peer] [--profile]
"""

import argparse
import statistics
import time

import numpy as np

import armcld
import harness
from reference import box_math, proposals

STRIDE = 16
RUNS = 30


def usual_anchors():
    sizes = [
        (side / ratio**0.5, side * ratio**0.5) for ratio in (0.5, 1, 2) for side in (128, 256, 512)
    ]
    reach = np.array(sizes) / 2
    return np.hstack([STRIDE / 2 - reach, STRIDE / 2 + reach - 1])


def clustered_scores(rng, height, width):
    """High for anchors that overlap one of five objects, as a trained network's are."""
    image = np.array([width, height]) * STRIDE
    centre = rng.uniform(0.2, 0.8, (5, 2)) * image
    reach = rng.uniform(0.12, 0.35, (5, 2)) * image
    anchors = proposals.all_anchors(usual_anchors(), (height, width), (STRIDE, STRIDE))
    objects = np.hstack([centre - reach, centre + reach])
    overlap = np.max([box_math.iou(box, anchors, 1) for box in objects], 0)
    return (0.98 * overlap + 0.02 * rng.random(len(overlap))).reshape(1, height, width, -1)


def make_case(dtype="F32", clustered=False, size=(38, 50), images=1, **params):
    rng = np.random.default_rng(0)
    height, width = size
    scores = rng.random((images, height, width, 9))
    if clustered:
        scores = np.concatenate([clustered_scores(rng, height, width) for _ in range(images)])
    deltas = rng.normal(0, 0.1, (images, height, width, 36))
    info = [[height * STRIDE - 8, width * STRIDE]] * images
    case = proposals.make_proposal_case(dtype, scores, deltas, usual_anchors(), info, **params)
    return {**case, "constant": ["anchors"]}


TEN_TIMES = {"size": (120, 158), "pre_nms_top_n": 60000, "post_nms_top_n": 3000}
WORK = {
    "38×50×9, 6,000 then 300, F32": {},
    "38×50×9, 6,000 then 300, QASYMM8": {"dtype": "QASYMM8"},
    "37×53×9, 5,001 then 333, F16, NCHW, nnapi": {
        "dtype": "F16",
        "size": (37, 53),
        "layout": "NCHW",
        "convention": "nnapi",
        "pre_nms_top_n": 5001,
        "post_nms_top_n": 333,
    },
    "38×50×9, 12,000 then 2,000, F32": {"pre_nms_top_n": 12000, "post_nms_top_n": 2000},
    "38×50×9, all then 300, F32": {"pre_nms_top_n": -1},
    "120×158×9, 6,000 then 300, F32": {"size": (120, 158)},
    "120×158×9, 60,000 then 3,000, F32": TEN_TIMES,
}


def cases():
    for label, options in WORK.items():
        for kind in ("uniform", "clustered"):
            yield f"Proposals {label}, {kind}", make_case(clustered=kind != "uniform", **options)


def measure(client, case, profile=False):
    """The median device time in µs, of a run whose result is checked."""
    graph, arrays = harness.case_graph(case)
    with client.prepare(graph) as model:
        got = dict(zip(case["outputs"], model.run(*arrays), strict=True))
        harness.assert_outputs(case, got, proposals.evaluate_proposals(case))
        times = [model.run(*arrays).device_ns / 1000 for _ in range(RUNS)]
        if profile:
            steps = model.run(*arrays, profile=True).dispatches
            print(f"  {model.info.device_bytes} bytes;", end=" ")
            print(", ".join(f"{step.kernel} {step.device_ns / 1000:.1f}" for step in steps))
    return statistics.median(times)


def measure_peer(case):
    """The median time in µs, with the scores and decoded boxes already on the GPU."""
    import torch
    from torchvision.ops import nms

    params = case["params"]
    scores = proposals.channels_last(box_math.real(case["inputs"]["scores"]), params["layout"])
    scores = torch.from_numpy(scores.reshape(-1).copy()).cuda()
    boxes = torch.from_numpy(proposals.decoded_boxes(case)[0]).cuda()
    count = len(box_math.cut(scores, params["pre_nms_top_n"]))
    times = []
    for _ in range(RUNS):
        torch.cuda.synchronize()
        start = time.perf_counter()
        best, order = scores.topk(count)
        box_math.cut(nms(boxes[order], best, params["iou_threshold"]), params["post_nms_top_n"])
        torch.cuda.synchronize()
        times.append((time.perf_counter() - start) * 1e6)
        if sum(times[1:]) > 0.3e6:
            break
    return statistics.median(times[1:])


def rows(client, with_peer, profile=False):
    """(label, our µs, the peer's µs or None) for each piece of work."""
    for label, case in cases():
        yield label, measure(client, case, profile), measure_peer(case) if with_peer else None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", action="store_true", help="needs torchvision and a CUDA GPU")
    parser.add_argument("--profile", action="store_true", help="print each dispatch's time")
    options = parser.parse_args()
    with armcld.connect() as client:
        print(client.status()["device"]["name"])
        for label, ours, peer in rows(client, options.peer, options.profile):
            against = f" {peer:9.0f} µs {ours / peer:6.3f}" if peer else ""
            print(f"{label:64} {ours:9.1f} µs{against}")


if __name__ == "__main__":
    main()

"""torchvision's Faster R-CNN with seeded weights, exported to ONNX, against its eager self."""

import functools

import numpy as np
import torch

from harness.torch_models import assert_same_detections, seeded_detector


def rows(bench, path, wall_us):
    """The two take turns, and each keeps its best median."""
    model, example = seeded_detector()
    torch.onnx.export(model, (example,), path, opset_version=17, dynamo=False)
    wanted = model(example)[0]
    model, on_device = model.cuda(), example.cuda()

    def eager():
        model(on_device)
        torch.cuda.synchronize()

    for precision in ("f32", "f16"):
        with bench.client.load_model(path, precision=precision) as ours:
            image = bench.client.shared_array(example.shape, np.float32)
            image[...] = example.numpy()
            if precision == "f32":
                assert_same_detections(ours.run(image), wanted)
            run = functools.partial(ours.run, image)
            rounds = [(wall_us(run), wall_us(eager)) for _ in range(3)]
            bench.profile(ours, [image], None)
        yield f"Faster R-CNN, {precision} / eager torchvision", *np.min(rounds, 0)

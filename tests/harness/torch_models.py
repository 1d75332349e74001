"""torchvision's networks with seeded weights. Each comes with an example input."""

import numpy as np
import pytest


def seeded(build, side, features=lambda model: model):
    """Normalisation takes its statistics from the example, or the signal would die out."""
    torch, torchvision = pytest.importorskip("torch"), pytest.importorskip("torchvision")
    torch.manual_seed(0)
    model, example = build(torchvision.models).requires_grad_(False), torch.rand(1, 3, side, side)
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1
    features(model.train())(torch.cat([(example - 0.45) / 0.225, torch.randn(example.shape)]))
    return model.eval(), example


def seeded_classifier():
    return seeded(lambda models: models.mobilenet_v3_small(), 224)


def seeded_detector():
    def build(models):
        options = {"weights_backbone": None, "box_score_thresh": 0.0125}
        return models.detection.fasterrcnn_mobilenet_v3_large_320_fpn(**options)

    return seeded(build, 320, lambda model: model.backbone)


def assert_same_detections(outputs, wanted):
    boxes, labels, scores = outputs
    assert len(boxes) == len(wanted["boxes"]) > 20
    columns = (wanted[name].numpy() for name in ("boxes", "labels", "scores"))
    # Scores that differ in their last bits may change places.
    for box, label, score in zip(*columns, strict=True):
        assert (
            (np.abs(boxes - box).max(1) < 0.01)
            & (labels == label)
            & (np.abs(scores - score) < 1e-4)
        ).any()

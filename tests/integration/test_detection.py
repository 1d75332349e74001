"""What the random comparisons of the detection operators leave out: refusals, absurd boxes, row
counts that stay on the device, and the growth of memory."""

import copy

import numpy as np
import pytest

import armcld
import harness
from reference import box_math, box_nms, detection_postprocess, proposals, roi_align


def sound_case(op, dtype="F32"):
    rng = np.random.default_rng(0)
    case = {
        "compute_all_anchors": lambda: next(proposals.anchor_cases(rng)),
        "bbox_transform": lambda: proposals.transform_case(rng, dtype, "caffe2", 5, True),
        "generate_proposals": lambda: proposals.proposal_case(rng, dtype, (1, 3, 4, 2)),
        "box_nms_limit": lambda: box_nms.make_case(rng, dtype, [0] * 5, 3, method="gaussian"),
        "roi_align": lambda: roi_align.make_case(rng, dtype, (1, 4, 4, 2), np.ones((5, 4))),
        "detection_postprocess": lambda: detection_postprocess.make_case(rng, dtype, 1, 6, 3),
    }[op]()
    case = copy.deepcopy({**case, "op": op, "constant": []})
    for side in ("inputs", "outputs"):
        case[side] = {
            role: {key: value for key, value in spec.items() if key != "data"}
            for role, spec in case[side].items()
        }
    return case


def assert_refused(client, case, code, word):
    with pytest.raises(armcld.Error) as refusal:
        client.validate(harness.case_graph(case)[0])
    assert refusal.value.code == code
    assert word in refusal.value.message


@pytest.mark.parametrize(
    ("op", "name", "value"),
    [
        ("compute_all_anchors", "feature_size", ()),
        ("compute_all_anchors", "feature_size", (3, -1)),
        ("compute_all_anchors", "stride", (16, 0)),
        ("bbox_transform", "delta_weights", (1, 1, 1)),
        ("bbox_transform", "delta_weights", (1, 1, 0, 1)),
        ("bbox_transform", "delta_clamp", np.nan),
        ("generate_proposals", "stride", ()),
        ("generate_proposals", "stride", (np.inf, 16)),
        ("generate_proposals", "pre_nms_top_n", 0),
        ("generate_proposals", "post_nms_top_n", -2),
        ("generate_proposals", "iou_threshold", 70),
        ("generate_proposals", "iou_threshold", np.nan),
        ("generate_proposals", "min_size", -1),
        ("generate_proposals", "image_scale", 0),
        ("box_nms_limit", "first_class", 4),
        ("box_nms_limit", "first_class", -1),
        ("box_nms_limit", "sigma", 0),
        ("box_nms_limit", "score_threshold", np.nan),
        ("box_nms_limit", "max_detections", 0),
        ("roi_align", "output_size", (0, 2)),
        ("roi_align", "sampling_ratio", (-1, 2)),
        ("roi_align", "spatial_scale", (0.25,)),
        ("detection_postprocess", "max_detections", 0),
        ("detection_postprocess", "max_classes_per_detection", 0),
        ("detection_postprocess", "box_scale", ()),
    ],
)
def test_bad_parameter_is_named(client, op, name, value):
    case = sound_case(op)
    client.validate(harness.case_graph(case)[0])
    case["params"][name] = value
    assert_refused(client, case, "param", name)


@pytest.mark.parametrize(
    ("op", "side", "role", "change", "code"),
    [
        ("generate_proposals", "inputs", "anchors", {"dtype": "QASYMM16"}, "dtype"),
        ("generate_proposals", "inputs", "anchors", {"shape": [3, 4]}, "input_shape"),
        ("generate_proposals", "inputs", "image_info", {"shape": [1, 3]}, "input_shape"),
        ("generate_proposals", "inputs", "scores", {"shape": [3, 4, 2]}, "rank"),
        ("generate_proposals", "inputs", "deltas", {"scale": None}, "quantization"),
        ("generate_proposals", "outputs", "scores", {"scale": 0.5}, "quantization"),
        ("generate_proposals", "outputs", "boxes", {"dtype": "QASYMM8"}, "dtype"),
        ("bbox_transform", "inputs", "deltas", {"shape": [5, 6]}, "input_shape"),
        ("bbox_transform", "inputs", "batch_index", {"shape": [4]}, "input_shape"),
        ("box_nms_limit", "inputs", "boxes", {"shape": [5, 4]}, "input_shape"),
        ("box_nms_limit", "outputs", "boxes", {"scale": 0.25}, "quantization"),
        ("roi_align", "inputs", "boxes", {"shape": [5, 5]}, "input_shape"),
        ("roi_align", "inputs", "input", {"shape": [1, 0, 4, 2]}, "input_shape"),
        ("detection_postprocess", "inputs", "scores", {"shape": [1, 6, 5]}, "input_shape"),
        ("detection_postprocess", "inputs", "box_encodings", {"shape": [1, 6, 3]}, "input_shape"),
        ("detection_postprocess", "inputs", "anchors", {"shape": [7, 4]}, "input_shape"),
    ],
)
def test_bad_tensor_is_named(client, op, side, role, change, code):
    case = sound_case(op, "QASYMM8")
    client.validate(harness.case_graph(case)[0])
    case[side][role].update(change)
    assert_refused(client, case, code, role)


def test_clipping_needs_both_its_inputs(client):
    case = sound_case("bbox_transform")
    del case["inputs"]["image_info"]
    assert_refused(client, case, "graph", "image_info")


def proposals_of_size(height, width, **params):
    case = sound_case("generate_proposals", "QASYMM8")
    case["inputs"]["scores"]["shape"] = [1, height, width, 2]
    case["inputs"]["deltas"]["shape"] = [1, height, width, 8]
    case["params"].update(params)
    return case


def test_limits(client):
    assert_refused(client, proposals_of_size(4000, 4000), "limit", "proposal_candidates")
    everything = proposals_of_size(400, 400, pre_nms_top_n=-1, post_nms_top_n=-1)
    assert_refused(client, everything, "limit", "2^36")
    case = sound_case("roi_align")
    case["params"]["sampling_ratio"] = (2, 257)
    assert_refused(client, case, "limit", "sampling_ratio")


def test_memory_is_linear_in_the_candidates(client):
    def device_bytes(width):
        case = proposals_of_size(100, width, pre_nms_top_n=-1, post_nms_top_n=-1)
        with client.prepare(harness.case_graph(case)[0]) as model:
            return model.info.device_bytes

    assert device_bytes(1000) < 11 * device_bytes(100)


@pytest.mark.parametrize("convention", box_math.CONVENTIONS)
def test_roi_align_ends_on_absurd_boxes(client, convention):
    boxes = [[-size, -size, size, size] for size in (1e6, 1e12, 1e30)] + [[0, 0, 3e38, 3e38]]
    rng = np.random.default_rng(0)
    case = roi_align.make_case(rng, "F32", (1, 20, 20, 2), boxes, convention=convention)
    case["inputs"]["input"]["data"][:] = 3
    output = harness.run_case(client, {**case, "op": "roi_align"})["output"]
    # Nearly every sample is outside, where nnapi reads the edge and caffe2 reads 0.
    np.testing.assert_allclose(output, 3 if convention == "nnapi" else 0, atol=1e-3)


class Head:
    """Builds a graph, and works out each node's result from the references as it goes."""

    def __init__(self):
        self.graph, self.arrays, self.specs = armcld.Graph(), [], {}

    def input(self, spec):
        tensor = armcld.Tensor(spec["dtype"], spec["shape"])
        self.graph.inputs.append(tensor)
        self.arrays.append(spec["data"])
        self.specs[id(tensor)] = spec
        return tensor

    def add(self, op, evaluate, like, **inputs):
        """A node with the parameters and output types of the case `like`."""
        specs = {role: self.specs[id(tensor)] for role, tensor in inputs.items()}
        outputs = {role: armcld.Tensor(spec["dtype"]) for role, spec in like["outputs"].items()}
        self.graph.add(op, inputs, outputs, **like["params"])
        for role, data in evaluate({**like, "inputs": specs}).items():
            self.specs[id(outputs[role])] = {**like["outputs"][role], "data": data}
        return outputs


def two_stages(rng, min_size):
    head = Head()
    first = proposals.proposal_case(rng, "F32", (2, 5, 6, 3), post_nms_top_n=40, min_size=min_size)
    given = {role: head.input(spec) for role, spec in first["inputs"].items()}
    regions = head.add("generate_proposals", proposals.evaluate_proposals, first, **given)
    where = {"boxes": regions["boxes"], "batch_index": regions["batch_index"]}

    def pooled_rows(channels):
        like = roi_align.make_case(rng, "F32", (2, 9, 9, channels), [], output_size=(1, 1))
        features = head.input(like["inputs"]["input"])
        pooled = head.add("roi_align", roi_align.evaluate, like, input=features, **where)
        flatten = {"params": {"shape": (-1, channels)}, "outputs": like["outputs"]}

        def evaluate(case):
            return {"output": case["inputs"]["input"]["data"].reshape(-1, channels)}

        return head.add("reshape", evaluate, flatten, input=pooled["output"])["output"]

    like = proposals.transform_case(rng, "F32", "caffe2", 0, True)
    like["params"]["delta_weights"] = (20, 20, 20, 20)
    inputs = {"deltas": pooled_rows(12), "image_info": given["image_info"], **where}
    refined = head.add("bbox_transform", proposals.evaluate_transform, like, **inputs)
    # Rows past the count would pass this threshold if they were looked at.
    like = box_nms.make_case(rng, "F32", [], 3, score_threshold=-9, min_score=-9, max_detections=-1)
    inputs = {**where, "scores": pooled_rows(3), "boxes": refined["boxes"]}
    found = head.add("box_nms_limit", box_nms.evaluate, like, **inputs)
    head.graph.outputs += [refined["boxes"], *found.values()]
    return head


@pytest.mark.parametrize("min_size", [5, 5000])
def test_row_counts_stay_on_the_device(client, min_size):
    head = two_stages(np.random.default_rng(1), min_size)
    with client.prepare(head.graph) as model:
        results = model.run(*head.arrays)
        assert len(results[0]) < model.outputs[0].shape[0]
    assert bool(len(results[1])) == (min_size == 5)
    for tensor, result in zip(head.graph.outputs, results, strict=True):
        np.testing.assert_array_equal(result, head.specs[id(tensor)]["data"], strict=True)


def test_rows_of_two_sources_are_refused(client):
    head = Head()
    case = proposals.proposal_case(np.random.default_rng(0), "F32", (1, 2, 2, 2))
    given = {role: head.input(spec) for role, spec in case["inputs"].items()}
    one, other = (
        head.add("generate_proposals", proposals.evaluate_proposals, case, **given) for _ in "ab"
    )
    like = proposals.transform_case(np.random.default_rng(0), "F32", "caffe2", 0, False)
    inputs = {"boxes": one["boxes"], "deltas": other["boxes"]}
    output = head.add("bbox_transform", proposals.evaluate_transform, like, **inputs)["boxes"]
    head.graph.outputs.append(output)
    with pytest.raises(armcld.InvalidError, match="must share one count"):
        client.validate(head.graph)

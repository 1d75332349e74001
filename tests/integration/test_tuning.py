"""Tuning, on the test layer's clock, so that the winners are known."""

import json
import signal
import subprocess
import uuid

import numpy as np
import pytest
from serving import (
    OTHER_UID,
    assert_error,
    connect_as,
    frozen_worker,
    prepare,
    settle,
    transposer,
    wait_until,
)

import armcld
import harness
from harness.cases import case_graph
from harness.layer import layer
from harness.references import OPERATORS, cases_of
from harness.sample_cases import DEPTHWISE as CASE

(EXPECTED,) = OPERATORS["depthwise_conv2d"][1](CASE).values()


def depthwise(hidden=False):
    """Its bytes are new each time. If `hidden`, its output shows nothing of the layer."""
    tensors = {
        role: armcld.Tensor(**spec | {"data": None if role == "input" else spec["data"]})
        for role, spec in CASE["inputs"].items()
    }
    made = armcld.Tensor(**CASE["outputs"]["output"], name=uuid.uuid4().hex)
    flat = armcld.Tensor("QASYMM8", scale=1e6, zero_point=9)
    graph = armcld.Graph([tensors["input"]], [flat if hidden else made])
    graph.add("depthwise_conv2d", tensors, {"output": made}, **CASE["params"])
    if hidden:
        graph.add("quantize", {"input": made}, {"output": flat})
    return graph, CASE["inputs"]["input"]["data"]


@pytest.fixture
def usual(client):
    """The variant and the kernel that the planner's rules pick."""
    graph, given = depthwise()
    with client.prepare(graph) as model:
        return model.info.variants[0], model.run(given, profile=True).dispatches[0].kernel


@pytest.fixture
def clocked(start_daemon, tmp_path, untested_cache):
    def start(**settings):
        env = layer(folder=tmp_path, false_clock=1, **settings)
        return start_daemon(cache_dir=untested_cache, env=env)

    return start


def trials(report):
    return {trial["variant"]: trial for trial in report["trials"]}


def test_the_winner_serves_loaded_models_other_models_and_later_daemons(clocked, usual):
    graph, given = depthwise()
    steps = []
    with clocked(slow_kernel=usual[1]).connect() as client, clocked().connect() as later:
        loaded = client.prepare(graph)
        report = loaded.tune(lambda *step: steps.append(step))
        assert steps == [(done, len(steps)) for done in range(len(steps))]
        assert len(steps) > len(report["trials"])
        (winner,) = [name for name, trial in trials(report).items() if trial["wins"]]
        assert (report["untuned_ns"], report["tuned_ns"]) == (100_000, 1000)

        def kernel():
            outputs = loaded.run(given, profile=True)
            np.testing.assert_array_equal(outputs[0], EXPECTED)
            return outputs.dispatches[0].kernel

        wait_until(lambda: kernel() != usual[1])
        for model in (client.prepare(graph), later.prepare(depthwise()[0])):
            assert (model.info.tuned, model.info.variants) == (True, (winner,))
            np.testing.assert_array_equal(model.run(given)[0], EXPECTED)
        assert not client.prepare(transposer()).info.tuned
        assert client.prepare(graph, variants=[usual[0]]).info.variants == (usual[0],)


def test_a_setting_can_win(clocked):
    """Here every launch with work-groups of the usual size is slow."""
    graph, given = depthwise()
    with clocked(gpu=1, slow_group=64).connect() as client:
        report = client.prepare(graph).tune()
        model = client.prepare(depthwise()[0])
        outputs = model.run(given, profile=True)
    np.testing.assert_array_equal(outputs[0], EXPECTED)
    assert (report["untuned_ns"], report["tuned_ns"], outputs.device_ns) == (100_000, 1000, 1000)


def test_a_tuning_that_gains_nothing_removes_the_last(clocked, usual):
    graph, _ = depthwise()
    with clocked(slow_kernel=usual[1]).connect() as client:
        client.prepare(graph).tune()
    with clocked().connect() as client:
        model = client.prepare(graph)
        assert model.info.tuned
        report = model.tune()
        assert report["tuned_ns"] == report["untuned_ns"] > 0
        assert report["trials"]
        assert not any(trial["wins"] or trial["fault"] for trial in report["trials"])
        assert client.prepare(graph).info.variants == (usual[0],)


def test_a_variant_is_discarded_though_the_output_hides_its_fault(clocked, usual, tmp_path):
    graph, _ = depthwise(hidden=True)
    (tmp_path / "skip_none").touch()
    daemon = clocked(slow_kernel=usual[1], skip_kernel="depthwise_general")
    with daemon.connect() as client:
        client.prepare(graph, variants=["depthwise.general"])  # it passes its known answer
        (tmp_path / "skip_none").unlink()
        trial = trials(client.prepare(graph).tune())["depthwise.general"]
        assert (trial["fault"], trial["wins"]) == ("its results differ", 0)
        assert "depthwise.general" not in client.prepare(graph).info.variants
    assert "tuning discards the kernel variant depthwise.general" in daemon.log()


def test_a_graph_without_choices(client):
    report = client.prepare(transposer()).tune()
    assert report["trials"] == []
    assert report["tuned_ns"] == report["untuned_ns"] > 0


@pytest.mark.slow
@pytest.mark.parametrize("op", ["conv2d", "fully_connected", "generate_proposals", "box_nms_limit"])
def test_no_sound_variant_is_discarded(clocked, op):
    with clocked().connect() as client:
        for case in cases_of(op)[:2]:
            with client.prepare(case_graph(case)[0]) as model:
                report = model.tune()
            assert report["trials"]
            assert not any(trial["fault"] for trial in report["trials"])


def test_refusals(daemon, client, start_daemon):
    with pytest.raises(armcld.Error, match=r"prepared with the variant depthwise\.general"):
        client.prepare(depthwise()[0], variants=["depthwise.general"]).tune()
    with daemon.raw() as raw:
        assert_error(raw.call(tune={"graph": 0}), "unknown_handle")
    with start_daemon(cache_dir="/dev/null/cache").connect() as uncached:
        model = uncached.prepare(transposer())
        with pytest.raises(armcld.Error, match="cache folder is not writable"):
            model.tune()


def test_strangers_may_not_tune(start_daemon):
    with connect_as(start_daemon(), OTHER_UID) as raw:
        assert_error(raw.call(tune={"graph": prepare(raw)}), "permission", "may not tune")


@pytest.mark.parametrize("end", ["cancelled", "shutting_down", "device_lost"])
def test_a_concurrent_tuning_can_be_ended(clocked, tmp_path, end):
    daemon = clocked()
    with daemon.raw() as raw:
        graph = prepare(raw)
        (tmp_path / "trace").touch()
        (tmp_path / ("abort" if end == "device_lost" else "hold")).touch()
        with frozen_worker(daemon):
            requests = {raw.send(tune={"graph": graph}) for _ in range(2)}
            settle(raw)
        if end != "device_lost":
            wait_until((tmp_path / "trace").read_text)
        if end == "cancelled":
            for request in requests:
                raw.call(cancel={"request": request})
        elif end == "shutting_down":
            daemon.process.send_signal(signal.SIGTERM)
            wait_until(lambda: "stopping" in daemon.log())
            settle(raw)
        (tmp_path / "hold").unlink(missing_ok=True)
        while requests:
            reply = raw.final()
            if reply.id in requests:
                requests.remove(reply.id)
                assert_error(reply, end)
        if end != "shutting_down":
            assert raw.call(tune={"graph": graph}).tuning.untuned_ns


@pytest.mark.slow
def test_the_command(clocked):
    source = harness.require_shared() / "models/tiny_kws_int8"
    daemon = clocked()

    def armclctl(*arguments):
        command = [harness.BUILD / "client/armclctl", "--socket", daemon.socket, *arguments]
        return subprocess.check_output([*command, source / "model.tflite"], text=True)

    report = json.loads(armclctl("tune", "--json"))
    assert {"gemm.tile_2x4", "depthwise.general"} <= set(trials(report))
    assert all(trial["nodes"] and trial["fault"] is None for trial in report["trials"])
    assert report["tuned_us"] == report["untuned_us"] > 0
    assert "No other variant is clearly quicker" in armclctl("tune")
    assert json.loads(armclctl("bench", "--json", "--runs", "1"))["tuned"] is False

"""The Python package's blocking client."""

import gc
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from serving import frozen, process_state, wait_until

import armcld
import harness
from harness.samples import mirror_graph, ramp, relu_model

# In the request itself; in a stage from the third run on; in chunks.
SHAPES = [(3, 5), (64, 48), (1100, 1024)]


def own_status(client):
    mine = [entry for entry in client.status()["clients"] if entry["pid"] == os.getpid()]
    return max(mine, key=lambda entry: entry["connection"])


def paused_worker(client):
    return frozen(client.status()["device"]["worker_pid"])


@pytest.fixture
def mirror(client):
    return client.prepare(mirror_graph((64, 48)))


def test_model_from_a_path_and_from_bytes(client, tmp_path):
    path = tmp_path / "relu.tflite"
    path.write_bytes(relu_model((1, 6)))
    array = ramp((1, 6), np.float32, -3)
    for source in (path, str(path), path.read_bytes()):
        outputs = client.load_model(source).run(array)
        assert isinstance(outputs, list)
        assert_array_equal(outputs, [np.maximum(array, 0)])
    assert client.load_model(path, batch_size=4).inputs[0].shape == (4, 6)
    assert client.validate(path).operators == {"relu": 1}


@pytest.mark.parametrize("inline", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_memory_layout_gives_the_right_answer(daemon, shape, inline):
    array = ramp(shape)
    layouts = [
        np.asfortranarray(array),
        array.astype(">i4"),
        np.repeat(array, 2, axis=1)[:, ::2],
        array[::-1, ::-1].copy()[::-1, ::-1],
        np.frombuffer(b"\0" + array.tobytes(), np.int32, offset=1).reshape(shape),
    ]
    with daemon.connect(inline=inline) as client:
        model = client.prepare(mirror_graph(shape))
        for layout in layouts * 2:
            assert_array_equal(model.run(layout)[0], array[::-1])
        assert bool(own_status(client)["region_bytes"]) == (not inline and shape != SHAPES[0])


def test_outputs_belong_to_the_caller(mirror):
    results = [mirror.run(ramp((64, 48), start=n))[0] for n in range(5)]
    for n, result in enumerate(results):
        assert_array_equal(result, ramp((64, 48), start=n)[::-1])
        assert result.flags.writeable


@pytest.mark.parametrize("dtype", [np.int64, np.uint32, np.float32, bool])
def test_a_wrong_type_is_never_cast(mirror, dtype):
    with pytest.raises(armcld.DtypeError, match=f"input 0 .x. is {np.dtype(dtype)}.*int32"):
        mirror.run(ramp((64, 48), dtype))
    with pytest.raises(TypeError):
        armcld.Tensor("S32", data=ramp((2,), dtype))


def test_wrong_arguments_are_named(mirror):
    array = ramp((64, 48))
    with pytest.raises(armcld.DtypeError, match="is a list"):
        mirror.run(array.tolist())
    with pytest.raises(armcld.InvalidError, match=r"\(48, 64\).*\(64, 48\)"):
        mirror.run(array.T)
    with pytest.raises(armcld.InvalidError, match="1 inputs, but 2"):
        mirror.run(array, array)
    with pytest.raises(armcld.InvalidError, match=r"'urgent'.*normal, high, low"):
        mirror.run(array, priority="urgent")
    with pytest.raises(armcld.InvalidError, match="read-only"):
        mirror.run(array, out=np.broadcast_to(array, array.shape))
    mirror.close()
    with pytest.raises(armcld.InvalidError, match="closed"):
        mirror.run(array)


@pytest.mark.parametrize(
    ("op", "params", "code", "words"),
    [
        ("convolve", {}, "unsupported", "conv2d"),
        ("inputs", {}, "unsupported", "no operator"),
        ("conv2d", {"strides": 1}, "param", "no parameter 'strides'"),
        ("conv2d", {"stride": (1.5, 1)}, "param", "stride cannot be"),
        ("conv2d", {"stride": (2**31, 1)}, "param", "stride cannot be"),
        ("conv2d", {"padding": "full"}, "param", "same, valid"),
        ("conv2d", {"activation": "gelu"}, "activation", "relu6"),
    ],
)
def test_a_wrong_node_is_refused_at_once(op, params, code, words):
    with pytest.raises(armcld.InvalidError, match=words) as refusal:
        armcld.Graph().add(op, {}, {}, **params)
    assert refusal.value.code == code


def test_the_daemons_refusal_is_typed(client):
    with pytest.raises(armcld.InvalidError) as refusal:
        client.load_model(b"not a model at all")
    copy = pickle.loads(pickle.dumps(refusal.value))
    assert (type(copy), copy.code, str(copy)) == (type(refusal.value), "model", copy.message)


def test_every_error_code_has_a_class():
    codes = armcld._protocol.enum_numbers("ErrorCode")
    plain = [code for code in codes if type(armcld._errors.error_for(code, "")) is armcld.Error]
    assert plain == ["internal"]


def test_one_operator(client):
    a = armcld.Tensor("QASYMM8", data=np.array([[3, 4]], np.uint8), zero_point=2)
    b = armcld.Tensor("QASYMM8", data=np.array([[1, 2], [3, 4]], np.uint8).T)
    inputs = {"a": a, "b": b, "bias": np.array([100, 200], ">i4")}
    result = client.run_operator("gemm_lowp", inputs, {"output": armcld.Tensor("S32")})
    assert result["output"].tolist() == [[105, 211]]


def test_a_graph_of_two_nodes(client):
    x, middle, y = armcld.Tensor("F32", (2, 2)), armcld.Tensor("F32"), armcld.Tensor("F32")
    graph = armcld.Graph([x], [y, middle])
    graph.add("relu", {"input": middle}, {"output": y}, name="second")
    tail = np.float32([[-1, 9]])
    graph.add("concatenation", {"inputs": [x, tail]}, {"output": middle}, name="first", axis=0)
    assert [tensor.shape for tensor in client.validate(graph).outputs] == [(3, 2), (3, 2)]
    outputs = client.prepare(graph).run(np.float32([[1, -2], [3, 4]]), profile=True)
    assert_array_equal(outputs, [[[1, 0], [3, 4], [0, 9]], [[1, -2], [3, 4], [-1, 9]]])
    assert outputs.device_ns > 0
    assert any("second" in dispatch.node for dispatch in outputs.dispatches)


@pytest.mark.parametrize("make", ["none", "ordinary", "shared"])
def test_rows_that_depend_on_the_data(client, make):
    inputs = {
        "scores": armcld.Tensor("F32", (200, 2)),
        "boxes": np.tile(ramp((200, 1), np.float32) * 20, 8) + np.float32([0, 0, 9, 9] * 2),
        "batch_index": np.zeros(200, np.int32),
    }
    types = {"scores": "F32", "boxes": "F32", "classes": "S32", "batch_index": "S32"}
    outputs = {role: armcld.Tensor(dtype) for role, dtype in types.items()}
    graph = armcld.Graph([inputs["scores"]], outputs.values())
    graph.add("box_nms_limit", inputs, outputs, score_threshold=0.5)
    model = client.prepare(graph)
    assert all(tensor.variable_rows for tensor in model.outputs)
    new = {"ordinary": np.empty, "shared": client.shared_array}.get(make)
    out = new and [new(tensor.shape, tensor.storage) for tensor in model.outputs]
    for rows in (3, 0, 200, 0, 7):
        scores = np.zeros((200, 2), np.float32)
        scores[:rows] = 1
        assert_array_equal(model.run(scores, out=out)[1], inputs["boxes"][:rows, :4])


def test_shared_arrays_are_used_in_place(client, mirror):
    frames = client.shared_array((3, 64, 48), np.int32)
    frames[1] = ramp((64, 48))
    for _ in range(3):
        (result,) = mirror.run(frames[1], out=frames[2])
        assert np.shares_memory(result, frames)
    assert_array_equal(frames, [np.zeros((64, 48)), ramp((64, 48)), ramp((64, 48))[::-1]])
    assert own_status(client)["region_bytes"] == frames.nbytes

    with paused_worker(client):
        pending = mirror.submit(frames[0])
        frames[0] = 7
    assert (pending.result()[0] == 7).all()


def test_shared_arrays_that_the_daemon_cannot_use_are_copied(daemon, client, mirror):
    with daemon.connect() as other:
        arrays = [
            client.shared_array((48, 64), np.int32).T,
            client.shared_array((64, 48), ">i4"),
            other.shared_array((64, 48), np.int32),
        ]
    for array in arrays:
        array[...] = ramp((64, 48))
        assert_array_equal(mirror.run(array)[0], ramp((64, 48))[::-1])
        mirror.run(ramp((64, 48), start=5), out=array)
        assert_array_equal(array, ramp((64, 48), start=5)[::-1])


def test_what_python_collects_the_daemon_frees(client):
    model = client.prepare(mirror_graph((64, 48)))
    array = client.shared_array((64, 48), np.int32)[:]
    for _ in range(3):
        model.run(array)
    assert own_status(client)["region_bytes"] > array.nbytes
    del model, array
    gc.collect()
    wait_until(lambda: not (mine := own_status(client))["region_bytes"] + mine["device_bytes"])


@pytest.mark.parametrize("shape", SHAPES)
def test_stream(client, shape):
    model = client.prepare(mirror_graph(shape))
    reused = np.empty(shape, np.int32)

    def frames():
        for n in range(12):
            reused[...] = ramp(shape, start=n)
            yield reused

    results = dict(model.stream(frames(), window=6))
    assert sorted(results) == list(range(12))
    for n, outputs in results.items():
        assert_array_equal(outputs[0], ramp(shape, start=n)[::-1])


def test_an_endless_stream_is_read_only_as_needed(mirror):
    taken = []

    def frames():
        while True:
            taken.append(len(taken))
            yield ramp((64, 48))

    next(mirror.stream(frames(), window=3))
    assert len(taken) <= 3
    assert_array_equal(mirror.run(ramp((64, 48)))[0], ramp((64, 48))[::-1])


def test_a_stream_gives_results_while_it_waits_for_inputs(mirror):
    answered = queue.Queue()

    def frames():
        for n in range(5):
            yield ramp((64, 48), start=n)
            assert answered.get(timeout=harness.TIMEOUT) == n

    for n, outputs in mirror.stream(frames()):
        assert_array_equal(outputs[0], ramp((64, 48), start=n)[::-1])
        answered.put(n)
    assert n == 4


def test_a_stream_fills_its_window(client, mirror):
    taken = []

    def frames():
        for n in range(5):
            taken.append(n)
            yield ramp((64, 48))

    with ThreadPoolExecutor(1) as pool:
        with paused_worker(client):
            results = pool.submit(dict, mirror.stream(frames(), window=3))
            wait_until(lambda: len(taken) == 3)
        assert sorted(results.result()) == list(range(5))


@pytest.mark.parametrize("window", [1, 4])
def test_a_stream_passes_on_its_sources_error(mirror, window):
    def frames():
        yield ramp((64, 48))
        raise LookupError(threading.current_thread())

    with pytest.raises(LookupError) as raised:
        list(mirror.stream(frames(), window=window))
    assert (raised.value.args[0] is threading.current_thread()) == (window == 1)
    with pytest.raises(armcld.DtypeError):
        list(mirror.stream(iter([ramp((64, 48), np.float32)]), window=window))


def test_threads_share_a_client(client):
    models = [(shape, client.prepare(mirror_graph(shape))) for shape in SHAPES]

    def work(n):
        shape, model = models[n % 3]
        return np.array_equal(model.run(ramp(shape, start=n))[0], ramp(shape, start=n)[::-1])

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(work, range(36)))


def test_timeout_deadline_and_cancel(client, mirror):
    array, given_up = ramp((64, 48)), np.zeros((64, 48), np.int32)
    with paused_worker(client):
        patient, hurried = mirror.submit(array), mirror.submit(array, deadline=0.001)
        dropped = [mirror.submit(array) for _ in range(50)]
        dropped[-1].cancel()
        with pytest.raises(armcld.TimedOutError):
            patient.result(0.05)
        assert not patient.done()
        client.timeout = 0.05
        with pytest.raises(TimeoutError):
            mirror.run(array, out=given_up)
        client.timeout = harness.TIMEOUT
    assert_array_equal(patient.result()[0], array[::-1])
    with pytest.raises(armcld.DeadlineError):
        hurried.result()
    with pytest.raises(armcld.CancelledError):
        dropped[-1].result()
    mirror.close()
    assert not given_up.any()


def test_a_submit_that_times_out_gives_up_its_run(daemon):
    shape = SHAPES[-1]
    given_up = np.zeros(shape, np.int32)
    with daemon.connect() as client, client.prepare(mirror_graph(shape)) as model:
        client.timeout = 0.05
        with frozen(daemon.pid), pytest.raises(armcld.TimedOutError):
            model.submit(ramp(shape), out=given_up)
        client.timeout = harness.TIMEOUT
        assert_array_equal(model.run(ramp(shape))[0], ramp(shape)[::-1])
    assert not given_up.any()


def test_a_missing_daemon_is_explained(tmp_path, monkeypatch):
    monkeypatch.setenv("ARMCLD_SOCKET", str(tmp_path / "none"))
    with pytest.raises(ConnectionError, match=r"none.*is the daemon running"):
        armcld.connect()
    monkeypatch.setenv("ARMCLD_DAEMON", "/bin/false")
    with pytest.raises(armcld.ConnectError, match="did not start"):
        armcld.connect(private=True)


def test_a_lost_daemon_fails_open_and_later_calls(start_daemon):
    daemon = start_daemon()
    with daemon.connect(priority="low") as client:
        assert own_status(client)["priority"] == "low"
        model = client.prepare(mirror_graph((3, 5)))
        os.kill(daemon.pid, signal.SIGSTOP)
        pending = model.submit(ramp((3, 5)))
        daemon.stop(signal.SIGKILL)
        for call in (pending.result, client.status):
            with pytest.raises(armcld.ConnectError):
                call()


@pytest.fixture
def private_environment(monkeypatch, tmp_path):
    monkeypatch.setenv("ARMCLD_DAEMON", str(harness.BUILD / "daemon/armcld"))
    monkeypatch.setenv("ARMCLD_SOCKET", str(tmp_path / "none"))
    monkeypatch.setenv("CACHE_DIRECTORY", str(harness.CACHE))
    monkeypatch.setenv("PYTHONPATH", str(harness.ROOT / "client/python"))


def test_a_private_daemon_ends_with_its_client(private_environment):
    with armcld.connect(private=True) as client:
        pid = client.status()["pid"]
        assert_array_equal(
            client.prepare(mirror_graph((3, 5))).run(ramp((3, 5)))[0][0], range(10, 15)
        )
    assert process_state(pid) == "Z"


def test_a_private_daemon_ends_with_a_killed_process(private_environment):
    script = (
        "import armcld, os; client = armcld.connect(private=True);"
        "print(client.status()['pid'], flush=True); os.kill(os.getpid(), 9)"
    )
    done = subprocess.run([sys.executable, "-c", script], stdout=subprocess.PIPE, check=False)
    pid = int(done.stdout)
    wait_until(lambda: process_state(pid) == "Z")

"""The external delegate, in whichever of LiteRT and TensorFlow is installed."""

import gc
import importlib.util
import os
import signal
import socket
import subprocess
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from serving import frozen, wait_until

import harness
from harness import zoo
from harness.samples import copying_model, ramp, relu_model
from harness.tflite_models import GENERATORS
from harness.tflite_writer import RELU6, SAME, VALID, Model, ints

pytestmark = pytest.mark.interpreter

LIBRARY = harness.BUILD / "client/.libs/libarmcld_delegate.so"
MODELS = sorted(path.parent.name for path in harness.SHARED.glob("models/*/model.tflite"))


@pytest.fixture(scope="module")
def lite():
    if importlib.util.find_spec("ai_edge_litert"):
        return importlib.import_module("ai_edge_litert.interpreter")
    harness.require(importlib.util.find_spec("tensorflow"), "LiteRT or TensorFlow")
    return importlib.import_module("tensorflow.lite.python.interpreter")


@pytest.fixture
def load(lite, daemon):
    def make(content, delegate=None, **options):
        delegate = delegate or lite.load_delegate(
            str(LIBRARY), {"socket": daemon.socket, **options}
        )
        interpreter = lite.Interpreter(model_content=content, experimental_delegates=[delegate])
        interpreter.allocate_tensors()
        return interpreter

    yield make
    gc.collect()


def invoke(interpreter, *arrays):
    for detail, array in zip(interpreter.get_input_details(), arrays, strict=True):
        interpreter.set_tensor(detail["index"], array)
    interpreter.invoke()
    return [interpreter.get_tensor(detail["index"]) for detail in interpreter.get_output_details()]


def on_the_cpu(lite, content, *arrays):
    resolver = lite.OpResolverType.BUILTIN_REF
    interpreter = lite.Interpreter(model_content=content, experimental_op_resolver_type=resolver)
    interpreter.allocate_tensors()
    return invoke(interpreter, *arrays)


def runs(client):
    return client.status()["runs"]


def test_only_the_plugin_functions_are_exported():
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", "-j", LIBRARY], text=True)
    assert symbols.split() == ["tflite_plugin_create_delegate", "tflite_plugin_destroy_delegate"]


def test_there_are_nine_models(shared):
    assert len(MODELS) >= 9


@pytest.mark.parametrize("name", MODELS)
def test_the_daemon_runs_the_whole_model_to_its_goldens(load, client, capfd, name):
    folder = harness.SHARED / "models" / name
    interpreter = load((folder / "model.tflite").read_bytes(), verbose="1")
    report = capfd.readouterr().err
    assert "armcld: claimed" in report
    assert "stays on the CPU" not in report
    before = runs(client)
    for case in range(2):
        outputs = invoke(interpreter, np.load(folder / f"input_{case}_0.npy"))
        for index, output in enumerate(outputs):
            golden = np.load(folder / f"output_{case}_{index}.npy")
            assert (output.dtype, output.shape) == (golden.dtype, golden.shape)
            allowed = 1e-4 * np.ptp(golden) if golden.dtype.kind == "f" else 0
            assert_allclose(output, golden, rtol=0, atol=allowed)
    assert runs(client) == before + 2


@pytest.mark.parametrize("folder", zoo.FOLDERS, ids=lambda folder: folder.name)
def test_a_model_of_the_zoo_is_one_graph(load, client, capfd, folder):
    interpreter = load((folder / "model.tflite").read_bytes(), verbose="1")
    assert "stays on the CPU" not in capfd.readouterr().err
    inputs, expected = next(zoo.cases(folder))
    for detail, array in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.resize_tensor_input(detail["index"], array.shape)
    interpreter.allocate_tensors()
    before = runs(client)
    zoo.assert_within_tolerance(folder, invoke(interpreter, *inputs), expected)
    assert runs(client) == before + 1


@pytest.mark.parametrize("op", GENERATORS)
def test_an_operator_keeps_its_options(load, client, capfd, op):
    for sample in list(GENERATORS[op](np.random.default_rng(0)))[1:24:3]:
        outputs = invoke(load(sample.model, verbose="1"), *sample.inputs)
        assert "stays on the CPU" not in capfd.readouterr().err, sample.about
        with client.load_model(sample.model) as model:
            for got, expected in zip(outputs, model.run(*sample.inputs), strict=True):
                assert_array_equal(got, expected, sample.about)


def test_sizes_stay_with_the_interpreter_beside_an_unsupported_operator(load, capfd):
    model = Model()
    x = model.input([2, 8], np.float32)
    a, b, c = (model.tensor([2, 8], np.float32) for _ in range(3))
    shape, turned = model.tensor([2], np.int32), model.tensor([2], np.int32)
    model.operator("SHAPE", [x], [shape], out_type=2)
    model.operator("REVERSE_V2", [shape, ints([0])], [turned])
    model.operator("CUMSUM", [x, np.array(1, np.int32)], [a])
    model.operator("NEG", [a], [b])
    model.operator("RESHAPE", [b, turned], [c])
    model.operator("ABS", [c], [model.output([8, 2], np.float32)])
    interpreter = load(model.serialize(), verbose="true")
    assert "claimed 2 of 6 nodes" in capfd.readouterr().err
    array = ramp((2, 8), np.float32, -5)
    assert_array_equal(invoke(interpreter, array)[0], abs(array.cumsum(1)).reshape(8, 2))


def test_an_unsupported_operator_in_the_middle_stays_on_the_cpu(load, client, capfd):
    model = Model()
    x = model.input([2, 8], np.float32)
    a, b = model.tensor([2, 8], np.float32), model.tensor([2, 8], np.float32)
    model.operator("MUL", [x, np.float32([0.5])], [a])
    model.operator("CUMSUM", [a, np.array(1, np.int32)], [b])
    model.operator("ADD", [b, x], [model.output([2, 8], np.float32)])
    interpreter = load(model.serialize(), verbose="true")
    report = capfd.readouterr().err
    assert "node 1 stays on the CPU" in report
    assert "CUMSUM" in report
    assert "claimed 2 of 3 nodes" in report
    before = runs(client)
    array = ramp((2, 8), np.float32, -5)
    assert_array_equal(invoke(interpreter, array)[0], np.cumsum(array / 2, 1) + array)
    assert runs(client) == before + 2


def test_a_model_with_nothing_to_claim(load, capfd):
    model = Model()
    model.operator(
        "CUMSUM",
        [model.input([1], np.float32), np.array(0, np.int32)],
        [model.output([1], np.float32)],
    )
    assert invoke(load(model.serialize()), np.float32([1.5]))[0] == 1.5
    assert "armcld" not in capfd.readouterr().err


# Neighbouring options differ, so that one in the wrong place shows.
WINDOW = {"stride_w": 2, "stride_h": 1, "fused_activation_function": RELU6}
DILATED = {**WINDOW, "dilation_w_factor": 1, "dilation_h_factor": 2}
POOL = {**WINDOW, "filter_width": 3, "filter_height": 2}
ACTIVATED = {"fused_activation_function": RELU6}
SLICE = [ints([0, 1, 2, 1]), ints([1, 3, 5, 2]), ints([1, 1, 2, 1])]


def weights(*shape):
    return np.sin(ramp(shape, np.float32))


OPERATIONS = [
    ("CONV_2D", [weights(3, 2, 3, 4), weights(3)], {"padding": SAME, **DILATED}),
    ("DEPTHWISE_CONV_2D", [weights(1, 2, 3, 8), weights(8)], {"depth_multiplier": 2, **DILATED}),
    ("FULLY_CONNECTED", [weights(5, 4), -1], {"keep_num_dims": True, **ACTIVATED}),
    ("AVERAGE_POOL_2D", [], {"padding": SAME, **POOL}),
    ("MAX_POOL_2D", [], {"padding": VALID, **POOL}),
    ("ADD", [0], ACTIVATED),
    ("SUB", [weights(4)], ACTIVATED),
    ("MUL", [weights(7, 1)], ACTIVATED),
    ("PRELU", [weights(1, 1, 4)], {}),
    ("CONCATENATION", [0], {"axis": 2}),
    ("SOFTMAX", [], {"beta": 0.5}),
    ("LEAKY_RELU", [], {"alpha": 0.25}),
    ("RESHAPE", [], {"new_shape": [7, -1]}),
    ("SQUEEZE", [], {"squeeze_dims": [0]}),
    ("RESIZE_BILINEAR", [ints([9, 4])], {"align_corners": True}),
    ("RESIZE_BILINEAR", [ints([9, 4])], {"half_pixel_centers": True}),
    ("RESIZE_NEAREST_NEIGHBOR", [ints([9, 4])], {"align_corners": True}),
    ("RESIZE_NEAREST_NEIGHBOR", [ints([9, 4])], {"half_pixel_centers": True}),
    ("MEAN", [ints([1, 2])], {"keep_dims": True}),
    ("STRIDED_SLICE", SLICE, {"begin_mask": 2, "end_mask": 4, "shrink_axis_mask": 8}),
    ("PAD", [ramp((4, 2)) % 3], {}),
    ("TRANSPOSE", [ints([0, 3, 1, 2])], {}),
    ("ARG_MAX", [ints([3])], {"output_type": 2}),
    *((op, [], {}) for op in ("LOGISTIC", "TANH", "HARD_SWISH", "RELU", "RELU6")),
]


@pytest.mark.parametrize(("op", "operands", "options"), OPERATIONS, ids=[o[0] for o in OPERATIONS])
def test_options_reach_the_daemon(lite, load, client, op, operands, options):
    array = 8 * weights(1, 6, 7, 4)

    def build(shape):
        model = Model()
        x = model.input(array.shape, np.float32)
        y = model.output(shape, np.int32 if op == "ARG_MAX" else np.float32)
        model.operator(op, [x, *operands], [y], **options)
        return model.serialize()

    (expected,) = on_the_cpu(lite, build([1]), array)
    before = runs(client)
    (output,) = invoke(load(build(expected.shape)), array)
    assert runs(client) == before + 1
    assert output.shape == expected.shape
    assert_allclose(output, expected, rtol=0, atol=1e-4 * np.ptp(expected))


def test_float16_weights(load, client):
    model = Model()
    widened = model.tensor([3, 4], np.float32)
    matrix = ramp((3, 4), np.float16)
    model.operator("DEQUANTIZE", [matrix], [widened])
    operands = [model.input([1, 4], np.float32), widened, -1]
    model.operator("FULLY_CONNECTED", operands, [model.output([1, 3], np.float32)])
    before = runs(client)
    assert invoke(load(model.serialize()), np.ones((1, 4), np.float32))[0].tolist() == [[6, 22, 38]]
    assert runs(client) == before + 1


def test_inputs_can_be_resized(load, client):
    interpreter = load(relu_model((1, 4)))
    before = runs(client)
    for shape in ((3, 4), (1, 4), (2, 5000)):
        interpreter.resize_tensor_input(0, shape)
        interpreter.allocate_tensors()
        array = ramp(shape, np.float32, -2)
        assert_array_equal(invoke(interpreter, array)[0], np.maximum(array, 0))
    assert runs(client) == before + 3


def test_shapes_that_depend_on_data(load, client):
    model = Model()
    x, shape = model.input([12], np.float32), model.input([2], np.int32)
    a, b = model.tensor([1, 1], np.float32), model.tensor([1, 1], np.float32)
    model.operator("RESHAPE", [x, shape], [a])
    model.operator("RELU", [a], [b])
    model.operator("TRANSPOSE", [b, ints([1, 0])], [model.output([1, 1], np.float32)])
    interpreter = load(model.serialize())
    before = runs(client)
    array = ramp((12,), np.float32, -4)
    for dims in ([3, 4], [6, 2], [6, 2]):
        (output,) = invoke(interpreter, array, ints(dims))
        assert_array_equal(output, np.maximum(array, 0).reshape(dims).T)
    assert runs(client) == before + 3


def open_tensor(make, signature):
    return make([max(size, 1) for size in signature], np.float32, signature=signature)


def test_a_stored_shape_behind_a_computed_one_is_not_believed(lite, load, client):
    model = Model()
    x, shape = model.input([8], np.float32), model.input([3], np.int32)
    rows = open_tensor(model.tensor, [-1, -1, 4])
    model.operator("RESHAPE", [x, shape], [rows])
    y = open_tensor(model.output, [-1, -1, 3])
    model.operator("FULLY_CONNECTED", [rows, weights(3, 4), -1], [y], keep_num_dims=True)
    interpreter = load(model.serialize())
    before = runs(client)
    for dims in ([1, 2, 4], [2, 1, 4]):
        (output,) = invoke(interpreter, weights(8), ints(dims))
        assert output.shape == (*dims[:2], 3)
        assert_allclose(output, weights(8).reshape(dims) @ weights(3, 4).T, atol=1e-5)
    assert runs(client) == before + 2


IMAGE = [-1, -1, -1, 4]
STRIDED = {"padding": VALID, "stride_w": 2, "stride_h": 2}
CONVOLUTION = ("CONV_2D", [weights(4, 3, 3, 4), weights(4)], STRIDED, IMAGE)
OPEN_SIZES = [
    CONVOLUTION,
    ("MAX_POOL_2D", [], {**STRIDED, "filter_width": 40, "filter_height": 2}, IMAGE),
    ("RESHAPE", [ints([-1, 7, 5])], {}, [-1, 7, 5]),
    ("RESHAPE", [ints([2, 10, 84])], {}, [2, 10, 84]),
    ("FULLY_CONNECTED", [weights(3, 168), -1], {}, [-1, 3]),
]


def open_model(op, operands, options, signature):
    model = Model()
    x, y = open_tensor(model.input, IMAGE), open_tensor(model.output, signature)
    model.operator(op, [x, *operands], [y], **options)
    return model.serialize()


def resize_and_invoke(interpreter, array):
    interpreter.resize_tensor_input(0, array.shape)
    interpreter.allocate_tensors()
    return invoke(interpreter, array)[0]


@pytest.mark.parametrize("case", OPEN_SIZES, ids=[case[0] for case in OPEN_SIZES])
def test_a_node_that_does_not_fit_its_placeholder_is_claimed(lite, daemon, client, case):
    content, array = open_model(*case), weights(2, 5, 42, 4)
    resolver = lite.OpResolverType.BUILTIN_REF
    cpu = lite.Interpreter(model_content=content, experimental_op_resolver_type=resolver)
    expected = resize_and_invoke(cpu, array)
    delegate = lite.load_delegate(str(LIBRARY), {"socket": daemon.socket})
    interpreter = lite.Interpreter(model_content=content, experimental_delegates=[delegate])
    before = runs(client)
    output = resize_and_invoke(interpreter, array)
    assert runs(client) == before + 1
    assert output.shape == expected.shape
    assert_allclose(output, expected, rtol=0, atol=1e-4 * np.ptp(expected))


def test_tensors_can_be_allocated_before_the_resize(load, client):
    interpreter = load(open_model(*CONVOLUTION))
    with pytest.raises(RuntimeError, match="armcld: "):
        invoke(interpreter, weights(1, 1, 1, 4))
    before = runs(client)
    assert resize_and_invoke(interpreter, weights(1, 5, 7, 4)).shape == (1, 2, 3, 4)
    assert runs(client) == before + 1


def test_threads_share_a_delegate(lite, load, daemon):
    delegate = lite.load_delegate(str(LIBRARY), {"socket": daemon.socket})

    def work(n):
        interpreter = load(relu_model((n,)), delegate)
        return all(
            invoke(interpreter, np.full(n, k, np.float32))[0].sum() == n * k for k in range(30)
        )

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(1, 5)))


@pytest.mark.parametrize(("precision", "stored"), [("f32", np.float32), ("F16", np.float16)])
def test_precision(load, precision, stored):
    x = np.float32([[0.1, 0.2, 0.3, 0.7]])
    assert_array_equal(invoke(load(copying_model(), precision=precision), x)[0], stored(x))


def test_priority_and_the_default_socket(lite, daemon, client, monkeypatch):
    monkeypatch.setenv("ARMCLD_SOCKET", daemon.socket)
    delegate = lite.load_delegate(str(LIBRARY), {"priority": "low"})
    assert "low" in [entry["priority"] for entry in client.status()["clients"]]
    del delegate


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"socket": "none"}, "none"),
        ({"priority": "urgent"}, "urgent.*high, normal or low"),
        ({"precision": "f8"}, "f8.*f32 or f16"),
        ({"verbose": "loud"}, "loud.*true or false"),
        *(({"timeout": bad}, "seconds, or none") for bad in ("", "0", "-1", "5s", "nan", "1e9")),
        ({"sockets": "x"}, "timeout, socket, priority, precision and verbose"),
    ],
)
def test_a_failure_at_load_is_explained(lite, options, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match=f"armcld: .*{words}"):
        lite.load_delegate(str(LIBRARY), options)


def check_relu(interpreter, value):
    assert invoke(interpreter, np.float32([-1, value]))[0].tolist() == [0, value]


def test_a_frozen_daemon_times_out(lite, load, daemon):
    def patiently(action):
        """A busy machine may miss so short a timeout too."""

        def attempt():
            with suppress(RuntimeError, ValueError):
                return [action()]

        return wait_until(attempt)[0]

    compiled = load(relu_model((2,)), timeout="none")
    check_relu(compiled, 1)
    interpreter = patiently(lambda: load(relu_model((2,)), timeout="0.25"))
    with frozen(daemon.pid):
        with pytest.raises(RuntimeError, match=r"armcld: .* 250 ms"):
            check_relu(interpreter, 2)
        with pytest.raises(ValueError, match=r"armcld: .* 50 ms"):
            lite.load_delegate(str(LIBRARY), {"socket": daemon.socket, "timeout": "0.05"})
    patiently(lambda: check_relu(interpreter, 3))


def fork(action):
    if pid := os.fork():
        return pid
    try:
        signal.alarm(int(harness.TIMEOUT))
        action()
        os._exit(0)
    except BaseException:
        traceback.print_exc()
    os._exit(1)


def test_forked_children_connect_anew(load):
    interpreter = load(relu_model((2,)))

    def work():
        for step in range(50):
            check_relu(interpreter, os.getpid() + step)

    children = [fork(work) for _ in range(2)]
    work()
    assert [os.waitpid(pid, 0)[1] for pid in children] == [0, 0]
    work()


def test_a_fork_while_another_thread_invokes(lite, load, daemon, tmp_path):
    link, mute = tmp_path / "link", tmp_path / "mute"

    def point_at(target):
        link.unlink(missing_ok=True)
        link.symlink_to(target)

    point_at(daemon.socket)
    delegate = lite.load_delegate(str(LIBRARY), {"socket": str(link)})
    busy, idle = (load(relu_model((2,)), delegate) for _ in range(2))

    # A child has to connect, and holds the delegate's lock until the listener hangs up.
    def child():
        with socket.socket(socket.AF_UNIX) as listener, ThreadPoolExecutor(1) as pool:
            listener.bind(str(mute))
            listener.listen()
            point_at(mute)
            waiting = pool.submit(check_relu, busy, 1)
            with listener.accept()[0]:
                point_at(daemon.socket)
                assert os.waitpid(fork(lambda: check_relu(idle, 2)), 0)[1] == 0
            waiting.result()

    assert os.waitpid(fork(child), 0)[1] == 0


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_invoke_outlasts_a_restart(lite, load, start_daemon, how):
    daemon = start_daemon()
    delegate = lite.load_delegate(str(LIBRARY), {"socket": daemon.socket})
    interpreters = [load(relu_model((2,)), delegate) for _ in range(2)]
    array = np.float32([-1, 2])

    def check():
        for interpreter in interpreters:
            assert invoke(interpreter, array)[0].tolist() == [0, 2]

    check()
    daemon.stop(how)
    daemon.start()
    check()
    daemon.stop(how)
    with pytest.raises(RuntimeError, match="armcld: "):
        check()
    daemon.start()
    check()
    with daemon.connect() as client:
        assert runs(client) == 2
        os.kill(client.status()["device"]["worker_pid"], signal.SIGKILL)
    check()

"""Imported models against the reference kernels of TensorFlow Lite 2.19.1."""

import struct
import zlib

import numpy as np
import pytest

import harness
from harness.references import SEED
from harness.tflite_models import GENERATORS

pytestmark = [pytest.mark.interpreter, pytest.mark.filterwarnings("ignore::UserWarning")]


@pytest.fixture(scope="module")
def interpret():
    try:
        import tensorflow as tf
    except ImportError:
        tf = None
    harness.require(tf and tf.__version__ == "2.19.1", "TensorFlow 2.19.1")

    def run(model, arrays):
        interpreter = tf.lite.Interpreter(
            model_content=model,
            num_threads=1,
            experimental_op_resolver_type=tf.lite.experimental.OpResolverType.BUILTIN_REF,
        )
        interpreter.allocate_tensors()
        for details, array in zip(interpreter.get_input_details(), arrays, strict=True):
            interpreter.set_tensor(details["index"], array)
        interpreter.invoke()
        indices = [details["index"] for details in interpreter.get_output_details()]
        return [np.asarray(interpreter.get_tensor(index)) for index in indices]

    return run


def assert_same(outputs, expected, about):
    __tracebackhide__ = True
    for number, (got, wanted) in enumerate(zip(outputs, expected, strict=True)):
        context = f"output {number} of {about}"
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape), context
        if wanted.dtype.kind == "f" and wanted.size:
            span = max(wanted.max(), 0) - min(wanted.min(), 0)
            np.testing.assert_allclose(got, wanted, rtol=0, atol=1e-4 * span, err_msg=context)
        else:
            np.testing.assert_array_equal(got, wanted, err_msg=context)


@pytest.mark.parametrize("op", GENERATORS)
def test_single_operator(client, interpret, op):
    samples = list(GENERATORS[op](np.random.default_rng([SEED, zlib.crc32(op.encode())])))
    assert samples
    for sample in samples:
        expected = interpret(sample.model, sample.inputs)
        if op == "detection_postprocess":
            # The interpreter may leave the slots past the count unwritten.
            for output in expected[:3]:
                output[:, int(expected[3][0]) :] = 0
        with client.load_model(sample.model) as model:
            assert_same(model.run(*sample.inputs), expected, sample.about)


def with_every_output(data):
    """The same model, with a new list of outputs at the file's end: those of every operator."""
    from tensorflow.lite.python import schema_py_generated as schema

    subgraph = schema.Model.GetRootAs(data).Subgraphs(0)
    operators = [subgraph.Operators(i) for i in range(subgraph.OperatorsLength())]
    tensors = np.concatenate([operator.OutputsAsNumpy() for operator in operators])
    patched = bytearray(data + bytes(-len(data) % 4))
    outputs_field = subgraph._tab.Pos + subgraph._tab.Offset(8)
    struct.pack_into("<I", patched, outputs_field, len(patched) - outputs_field)
    return bytes(patched) + struct.pack("<I", len(tensors)) + tensors.tobytes()


@pytest.mark.parametrize(
    "name", ["mobilenet_v2_1.0_224_int8", "mobilenet_v1_0.25_128_uint8", "tiny_resnet_float32"]
)
def test_every_intermediate_tensor(client, interpret, shared, name):
    folder = shared / "models" / name
    data = with_every_output(next(folder.glob("*.tflite")).read_bytes())
    image = np.load(folder / "input_0_0.npy")
    expected = interpret(data, [image])
    assert len(expected) > 15
    with client.load_model(data) as model:
        assert_same(model.run(image), expected, name)

"""Imported models against the reference kernels of TensorFlow Lite 2.19.1."""

import struct
import zlib

import numpy as np
import pytest

import harness
from harness.keras_models import random_model
from harness.references import SEED
from harness.tflite_models import GENERATORS

pytestmark = [pytest.mark.interpreter, pytest.mark.filterwarnings("ignore::UserWarning")]

WITHOUT_REFERENCE = ("elu", "round", "ceil")  # the reference resolver lacks them


@pytest.fixture(scope="module")
def interpret():
    try:
        import tensorflow as tf
    except ImportError:
        tf = None
    harness.require(tf and tf.__version__ == "2.19.1", "TensorFlow 2.19.1")

    resolvers = tf.lite.experimental.OpResolverType

    def run(model, arrays, optimized=False):
        interpreter = tf.lite.Interpreter(
            model_content=model,
            num_threads=1,
            experimental_op_resolver_type=resolvers.BUILTIN_WITHOUT_DEFAULT_DELEGATES
            if optimized
            else resolvers.BUILTIN_REF,
        )
        for details, array in zip(interpreter.get_input_details(), arrays, strict=True):
            interpreter.resize_tensor_input(details["index"], array.shape)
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


@pytest.mark.parametrize("op", [op for op in GENERATORS if op != "hybrid_weights"])
def test_single_operator(client, interpret, op):
    samples = list(GENERATORS[op](np.random.default_rng([SEED, zlib.crc32(op.encode())])))
    assert samples
    for sample in samples:
        try:
            expected = interpret(sample.model, sample.inputs, op in WITHOUT_REFERENCE)
        except (RuntimeError, ValueError) as error:
            raise AssertionError(f"the interpreter refuses {sample.about}") from error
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


def network(tf, rng):
    """A little of a classifier, a segmenter and a squeeze-and-excite block."""

    def weights(*shape):
        return rng.normal(0, 0.3, shape).astype(np.float32)

    def run(image):
        x = tf.pad(image * 2 - 1, [[0, 0], [0, 1], [0, 1], [0, 0]])
        x = tf.nn.conv2d(x, weights(3, 3, 3, 12), 2, "VALID") + weights(12)
        x = x * tf.nn.relu6(x + 3) * (1 / 6)
        gate = tf.reduce_mean(x, [1, 2], keepdims=True)
        x *= tf.sigmoid(tf.nn.conv2d(gate, weights(1, 1, 12, 12), 1, "SAME"))
        x = tf.nn.leaky_relu(tf.nn.depthwise_conv2d(x, weights(5, 5, 12, 1), [1] * 4, "SAME"))
        coarse = tf.nn.max_pool2d(x, 2, 2, "SAME")
        smooth = tf.image.resize(coarse, [16, 16])
        blocky = tf.image.resize(tf.nn.avg_pool2d(coarse, 3, 1, "SAME"), [16, 16], "nearest")
        x = tf.concat([x, smooth - blocky, tf.tanh(smooth)], -1)[:, 1:-1, ::2]
        features = tf.reshape(tf.transpose(x, [0, 3, 1, 2])[..., 0], [1, -1])
        return tf.nn.softmax(features @ weights(36 * 14, 10) * 0.2), x

    return tf.function(run).get_concrete_function(tf.TensorSpec([1, 32, 32, 3]))


def convert(tf, converter, kind, images):
    if kind != "float32":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if kind == "float16":
        converter.target_spec.supported_types = [tf.float16]
    if kind == "int8":
        converter.representative_dataset = lambda: ([image] for image in images)
        converter.inference_output_type = tf.int8
    return converter.convert()


def at_first_versions(data):
    """The reference resolver lists too few versions of some operators. Its kernels ignore them."""
    from tensorflow.lite.python import schema_py_generated as schema
    from tensorflow.lite.tools import flatbuffer_utils

    model = flatbuffer_utils.convert_bytearray_to_object(data)
    for code in model.operatorCodes:
        code.version = 1 + (code.builtinCode == schema.BuiltinOperator.BROADCAST_TO)
    return flatbuffer_utils.convert_object_to_bytearray(model)


@pytest.mark.parametrize("number", range(15))
def test_random_keras_model(client, interpret, number):
    import tensorflow as tf

    rng, kind = np.random.default_rng([SEED, number]), ("float32", "int8", "float16")[number % 3]
    model = random_model(tf.keras, rng, number)
    images = rng.normal(0, 1, (3, 1, *model.input_shape[1:])).astype(np.float32)
    data = convert(tf, tf.lite.TFLiteConverter.from_keras_model(model), kind, images)
    about = f"{kind} {[layer.name for layer in model.layers]}"
    data = at_first_versions(data)
    for batch in (images[0], np.concatenate(images)):
        with client.prepare(data, batch_size=len(batch)) as prepared:
            assert_same(prepared.run(batch), interpret(data, [batch]), about)


@pytest.mark.parametrize("kind", ["float32", "float16", "int8"])
def test_what_the_converter_writes(client, interpret, kind):
    import tensorflow as tf

    rng = np.random.default_rng(SEED)
    images = rng.random((4, 1, 32, 32, 3), np.float32)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([network(tf, rng)], tf.Module())
    data = convert(tf, converter, kind, images)
    samples = [interpret(data, [image]) for image in images]
    expected = [np.concatenate(outputs) for outputs in zip(*samples, strict=True)]
    with client.prepare(data, batch_size=len(images)) as model:
        assert_same(model.run(np.concatenate(images)), expected, kind)

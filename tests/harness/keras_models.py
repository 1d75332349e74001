"""Random Keras models with an open batch, as users build them."""

from reference.tensor_math import pick


def image_layers(keras, rng):
    layers, ops = keras.layers, keras.ops

    def size(low=1, high=4):
        return int(rng.integers(low, high))

    def halves(x):
        first, second = ops.split(layers.Conv2D(6, 1)(x), 2, -1)
        return pick(rng, (layers.Maximum, layers.Minimum, layers.Multiply))()([first, second])

    def excite(x):
        gate = layers.Dense(x.shape[-1], "sigmoid")(layers.GlobalMaxPooling2D(keepdims=True)(x))
        return x * gate

    activation = pick(rng, ("relu", "gelu", "swish", "tanh", "softplus", "hard_sigmoid"))
    return [
        layers.Conv2D(size(2, 9), size(), size(1, 3), "same", activation=activation),
        layers.Conv2D(size(2, 9), 3, padding="same", dilation_rate=size(2)),
        layers.DepthwiseConv2D(3, padding="same", dilation_rate=size()),
        layers.SeparableConv2D(size(2, 9), 3, padding="same"),
        layers.Conv2DTranspose(size(2, 9), size(2, 5), size(1, 3), pick(rng, ("same", "valid"))),
        layers.UpSampling2D(2, interpolation=pick(rng, ("nearest", "bilinear"))),
        layers.ZeroPadding2D((size(), size())),
        layers.Cropping2D(((0, 1), (1, 0))),
        layers.Permute((2, 1, 3)),
        layers.LayerNormalization(),
        layers.GroupNormalization(1),
        layers.UnitNormalization(),
        layers.Dense(size(2, 9)),
        layers.Lambda(lambda x: ops.pad(x, [[0, 0], [1, 1], [1, 0], [0, 0]], "reflect")),
        halves,
        excite,
    ]


def heads(keras, rng):
    layers = keras.layers

    def attend(x):
        tokens = layers.Reshape((-1, x.shape[-1]))(x)
        return layers.GlobalAveragePooling1D()(layers.MultiHeadAttention(2, 4)(tokens, tokens))

    def sequence(x):
        return layers.Conv1D(3, 3, padding="causal", dilation_rate=2)(
            layers.Reshape((-1, x.shape[-1]))(x)
        )

    def classify(x):
        return layers.Dense(40, pick(rng, ("softmax", "log_softmax")))(layers.Flatten()(x))

    return [attend, sequence, classify, lambda x: layers.RepeatVector(2)(layers.Flatten()(x))]


def random_model(keras, rng, number):
    """Consecutive numbers share out the layers, so that a few models have them all."""
    keras.utils.set_random_seed(int(rng.integers(2**31)))
    x = image = keras.Input((int(rng.integers(7, 11)), int(rng.integers(7, 11)), 3))
    choices = image_layers(keras, rng)
    for layer in rng.permutation([*choices[number % 5 :: 5], choices[(number + 1) % 5]]):
        x = layer(x)
    return keras.Model(image, heads(keras, rng)[number % 4](x))

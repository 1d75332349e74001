#include <inttypes.h>

#include "daemon/import/onnx/translations.h"
#include "daemon/import/onnx/window.h"

static struct value with_epsilon(struct onnx_node *node, struct value variance)
{
    return value_with(node, &op_add, variance, onnx_float(node, "epsilon", 1e-5F));
}

// An input that has a value for each channel of `x`, or for each element of an image.
static struct value by_channel(struct onnx_node *node, size_t input, struct value x)
{
    const struct value list = onnx_floats(node, input);
    return value_rank(list) == 1 && value_rank(x) > 1 ? value_along(node, list, 1, value_rank(x))
                                                      : list;
}

// One product and one sum with constants, which a convolution before it takes over.
struct value onnx_batch_normalization(struct onnx_node *node)
{
    if (onnx_int(node, "training_mode", 0) || onnx_wants_output(node, 1))
        onnx_unsupported(node, "in training mode");
    const struct value x = onnx_floats(node, 0);
    const struct value deviation =
        value_unary(node, &op_sqrt, with_epsilon(node, by_channel(node, 4, x)));
    const struct value factor = value_binary(node, &op_div, by_channel(node, 1, x), deviation);
    const struct value shift = value_binary(node, &op_mul, by_channel(node, 3, x), factor);
    const struct value offset = value_binary(node, &op_sub, by_channel(node, 2, x), shift);
    return value_binary(node, &op_add, value_binary(node, &op_mul, x, factor), offset);
}

// Over the axes from `first` on. The mean and the reciprocal deviation are the node's further
// outputs.
static struct value standardize(struct onnx_node *node, struct value x, int first)
{
    const unsigned axes = (1U << value_rank(x)) - (1U << first);
    const struct value mean = value_reduce(node, &op_mean, x, axes, true),
                       centred = value_binary(node, &op_sub, x, mean);
    const struct value variance =
        value_reduce(node, &op_mean, value_unary(node, &op_square, centred), axes, true);
    const struct value factor = value_unary(node, &op_rsqrt, with_epsilon(node, variance));
    onnx_give(node, 1, mean);
    onnx_give(node, 2, factor);
    return value_binary(node, &op_mul, centred, factor);
}

static struct value scale_channels(struct onnx_node *node, struct value x)
{
    const struct value scaled = value_binary(node, &op_mul, x, by_channel(node, 1, x));
    return value_binary(node, &op_add, scaled, by_channel(node, 2, x));
}

struct value onnx_instance_normalization(struct onnx_node *node)
{
    const struct value x = onnx_floats(node, 0);
    onnx_require_rank(node, x, FIRST_SIDE + 1, MAX_RANK);
    return scale_channels(node, standardize(node, x, FIRST_SIDE));
}

struct value onnx_layer_normalization(struct onnx_node *node)
{
    struct value x = onnx_floats(node, 0);
    x = standardize(node, x, onnx_axis(node, onnx_int(node, "axis", -1), value_rank(x)));
    x = value_binary(node, &op_mul, x, onnx_floats(node, 1));
    return onnx_optional(node, 2).tensor ? value_binary(node, &op_add, x, onnx_floats(node, 2)) : x;
}

// Before opset 21 the scale and the bias are by group.
struct value onnx_group_normalization(struct onnx_node *node)
{
    struct value x = onnx_floats(node, 0);
    onnx_require_rank(node, x, FIRST_SIDE, MAX_RANK - 1);
    const struct shape shape = *value_shape(x);
    const int64_t groups = onnx_int(node, "num_groups", 0);
    if (groups < 1 || shape.dims[1] % groups)
        onnx_invalid(node,
                     "its 'num_groups' is %" PRId64 "; it must divide the %" PRId64 " channels",
                     groups, shape.dims[1]);
    struct shape grouped = SHAPE(shape.dims[0], groups, shape.dims[1] / groups);
    for (int axis = FIRST_SIDE; axis < shape.rank; axis++)
        grouped.dims[grouped.rank++] = shape.dims[axis];
    x = standardize(node, value_reshape_along(node, x, grouped, 0), 2);
    if (node->import->opset < 21)
        return value_reshape_along(node, scale_channels(node, x), shape, 0);
    return scale_channels(node, value_reshape_along(node, x, shape, 0));
}

// A row of zeros stays one.
struct value onnx_lp_normalization(struct onnx_node *node)
{
    const struct value x = onnx_floats(node, 0);
    const int64_t power = onnx_int(node, "p", 2);
    const unsigned axes = 1U << onnx_axis(node, onnx_int(node, "axis", -1), value_rank(x));
    if (power != 1 && power != 2)
        onnx_invalid(node, "its 'p' is %" PRId64 "; it must be 1 or 2", power);
    struct value norm = value_reduce(
        node, &op_sum, value_unary(node, power == 1 ? &op_abs : &op_square, x), axes, true);
    norm = power == 1 ? norm : value_unary(node, &op_sqrt, norm);
    return value_binary(node, &op_div, x, value_with(node, &op_maximum, norm, 0x1p-100));
}

struct value onnx_lrn(struct onnx_node *node)
{
    const struct value x = onnx_floats(node, 0);
    onnx_require_rank(node, x, FIRST_SIDE, MAX_RANK - 1);
    const int64_t channels = value_shape(x)->dims[1], size = onnx_int(node, "size", 0);
    if (size < 1)
        onnx_invalid(node, "its 'size' is %" PRId64 "; it must be at least 1", size);
    const float weight = onnx_float(node, "alpha", 1e-4F) / (float)size;
    const struct taps taps = taps_new(node, channels, size);
    for (int64_t i = 0; i < channels * size; i++) {
        const int64_t at = i / size + i % size - (size - 1) / 2;
        taps.places[i] = (int32_t)(at < 0 ? channels : at);
        taps.weights[i] = weight;
    }
    const struct value energy =
        apply_taps(node, &op_sum, value_unary(node, &op_square, x), 1, taps);
    const struct value base = value_with(node, &op_add, energy, onnx_float(node, "bias", 1));
    return value_binary(node, &op_mul, x,
                        value_with(node, &op_pow, base, -onnx_float(node, "beta", 0.75F)));
}

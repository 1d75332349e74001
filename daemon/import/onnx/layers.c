// Convolutions and matrix products.
#include <inttypes.h>
#include <math.h>

#include "daemon/import/onnx/translations.h"
#include "daemon/import/onnx/window.h"

static struct slides read_kernel(struct onnx_node *node, struct value x, struct value weights)
{
    if (value_rank(x) > 4)
        onnx_unsupported(node, "in more than two dimensions");
    onnx_require_rank(node, weights, value_rank(x), value_rank(x));
    return read_slides(node, x, value_shape(weights));
}

static int64_t read_groups(struct onnx_node *node, int64_t channels)
{
    const int64_t groups = onnx_int(node, "group", 1);
    if (groups < 1 || channels % groups)
        onnx_invalid(node,
                     "its 'group' is %" PRId64 "; it must divide the input's %" PRId64 " channels",
                     groups, channels);
    return groups;
}

static struct value convolve(struct onnx_node *node, struct value x, struct value weights,
                             struct value bias, const struct slides *slides)
{
    const int64_t channels = value_shape(x)->dims[1], groups = read_groups(node, channels);
    if (value_shape(weights)->dims[1] * groups != channels)
        compose_fail(&node->composer, STATUS_CHANNELS,
                     "its weights have shape %s; in %" PRId64
                     " groups they must take the input's %" PRId64 " channels",
                     shape_text(value_shape(weights)).text, groups, channels);
    struct image_window *window = image_window_of(node, slides);
    Armcld__V1__ConvolutionParams *params = onnx_params(node, &op_conv2d);
    params->n_stride = params->n_dilation = 2;
    params->n_padding = 4;
    params->stride = window->stride;
    params->dilation = window->dilation;
    params->padding = window->padding;
    x = to_channels_last(node, x);
    weights = to_channels_last(node, weights);
    if (groups > 1 && groups == channels)
        x = value_step(
            node, &op_depthwise_conv2d, params, NULL, 1,
            VALUES(x, value_transpose(node, weights, (struct permutation){{3, 1, 2, 0}}), bias));
    else
        x = value_step(node, &op_conv2d, params, NULL, 1,
                       VALUES(x, weights, bias, count_of_images(node, x)));
    return from_channels_last(node, x, slides->count);
}

struct value onnx_convolve(struct onnx_node *node, struct value x, struct value weights,
                           struct value bias)
{
    const struct slides slides = read_kernel(node, x, weights);
    return convolve(node, x, weights, bias, &slides);
}

struct value onnx_conv(struct onnx_node *node)
{
    return onnx_convolve(node, onnx_floats(node, 0), onnx_floats(node, 1), onnx_optional(node, 2));
}

struct value onnx_fused_conv(struct onnx_node *node)
{
    enum { NONE, RELU, TANH, SIGMOID, LEAKY_RELU, CLIP, HARD_SIGMOID };
    const int activation =
        onnx_choice(node, "activation",
                    CHOICES("", "Relu", "Tanh", "Sigmoid", "LeakyRelu", "Clip", "HardSigmoid"));
    const struct numbers given = onnx_numbers(node, "activation_params", NO_INPUT);
    const size_t needed = activation > LEAKY_RELU ? 2 : activation == LEAKY_RELU;
    if (given.count < needed)
        onnx_invalid(node, "its 'activation_params' has %zu entries; it must have %zu", given.count,
                     needed);
    struct value x = onnx_conv(node);
    if (onnx_optional(node, 3).tensor)
        x = value_binary(node, &op_add, x, onnx_input(node, 3));
    switch (activation) {
    case RELU:
        return value_clamp(node, x, 0, INFINITY);
    case TANH:
    case SIGMOID:
        return value_unary(node, activation == TANH ? &op_tanh : &op_logistic, x);
    case LEAKY_RELU:
        return onnx_leak(node, x, (float)given.items[0]);
    case CLIP:
        return value_clamp(node, x, (float)given.items[0], (float)given.items[1]);
    case HARD_SIGMOID:
        return value_clamp(
            node,
            value_with(node, &op_add, value_with(node, &op_mul, x, given.items[0]), given.items[1]),
            0, 1);
    default:
        return x;
    }
}

// The slides' padding becomes what is cut off the full result. A negative cut adds.
static void read_cuts(struct onnx_node *node, struct value x, struct slides *slides,
                      int64_t *output)
{
    const size_t count = (size_t)slides->count;
    const enum auto_pad mode = read_auto_pad(node);
    const struct numbers extra = onnx_list(node, "output_padding", NO_INPUT, count),
                         shape = onnx_numbers(node, "output_shape", NO_INPUT);
    if (shape.count && shape.count < count)
        onnx_invalid(node, "its 'output_shape' has %zu entries; it must have %zu", shape.count,
                     count);
    for (size_t side = 0; side < count; side++) {
        struct slide *slide = &slides->along[side];
        const int64_t size = value_shape(x)->dims[FIRST_SIDE + side],
                      full = (size - 1) * slide->stride + slide_extent(slide);
        output[side] = full + number_at(extra, side, 0) - slide->before - slide->after;
        if (shape.count || mode >= AUTO_PAD_UPPER) {
            output[side] = shape.count ? number_at(shape, shape.count - count + side, 0)
                                       : size * slide->stride;
            const int64_t total = max64(full + number_at(extra, side, 0) - output[side], 0);
            slide->before = (total + (mode != AUTO_PAD_UPPER)) / 2;
        }
        if (!size || output[side] < 1)
            onnx_invalid(node, "its result would have a side of %" PRId64 "; it must be at least 1",
                         size ? output[side] : 0);
        slide->after = full - slide->before - output[side];
    }
}

// With stride - 1 zeros after each pixel along an axis.
static struct value spread_out(struct onnx_node *node, struct value x, int axis, int64_t stride)
{
    struct shape shape = *value_shape(x);
    int64_t padding[2 * MAX_RANK] = {0};
    padding[2 * axis + 3] = stride - 1;
    shape.dims[axis] *= stride;
    return value_reshape_along(
        node, value_pad(node, value_unsqueeze(node, x, 2U << axis), padding, (struct value){0}),
        shape, 0);
}

// With groups or dilation: an ordinary convolution of the spread input, by the mirrored weights.
static struct value convolve_spread(struct onnx_node *node, struct value x, struct value weights,
                                    struct slides slides, const int64_t *output)
{
    struct shape shape = *value_shape(weights);
    const int64_t groups = read_groups(node, shape.dims[0]), inputs = shape.dims[0] / groups,
                  outputs = shape.dims[1];
    weights = value_reshape(
        node, weights,
        SHAPE(groups, inputs, outputs, shape_product(&shape, FIRST_SIDE, shape.rank)));
    const int64_t taps = value_shape(weights)->dims[3];
    weights = value_move_axis(
        node, value_slice(node, weights, 3, (struct cut){taps - 1, taps, taps > 1 ? -1 : 1}), 2, 1);
    shape.dims[0] = groups * outputs;
    shape.dims[1] = inputs;
    struct cuts cuts = {0};
    for (int side = 0; side < slides.count; side++) {
        struct slide *slide = &slides.along[side];
        const int64_t reach = slide_extent(slide) - 1;
        x = spread_out(node, x, FIRST_SIDE + side, slide->stride);
        cuts.axes |= 1U << (FIRST_SIDE + side);
        cuts.along[FIRST_SIDE + side] =
            (struct cut){max64(slide->before - reach, 0), output[side], 1};
        *slide = (struct slide){slide->size, 1, slide->dilation, max64(reach - slide->before, 0),
                                max64(reach - slide->after - (slide->stride - 1), 0)};
    }
    return value_slices(
        node,
        convolve(node, x, value_reshape(node, weights, shape), onnx_optional(node, 2), &slides),
        cuts);
}

struct value onnx_conv_transpose(struct onnx_node *node)
{
    const struct value x = onnx_floats(node, 0), weights = onnx_floats(node, 1);
    struct slides slides = read_kernel(node, x, weights);
    int64_t output[2] = {1, 1}, *sides = output + 2 - slides.count;
    read_cuts(node, x, &slides, sides);
    bool is_plain = onnx_int(node, "group", 1) == 1;
    for (int side = 0; side < slides.count; side++)
        is_plain &=
            slides.along[side].dilation == 1 && slides.along[side].before < slides.along[side].size;
    if (!is_plain)
        return convolve_spread(node, x, weights, slides, sides);
    struct image_window *window = image_window_of(node, &slides);
    Armcld__V1__TransposedConvolutionParams *params = onnx_params(node, &op_transpose_conv2d);
    params->n_stride = params->n_padding = params->n_output_size = 2;
    params->stride = window->stride;
    params->padding =
        compose_ints(&node->composer, (int64_t[]){window->padding[0], window->padding[2]}, 2);
    params->output_size = compose_ints(&node->composer, output, 2);
    const struct value image = to_channels_last(node, x),
                       kernel = to_channels_last(node, value_move_axis(node, weights, 1, 0));
    return from_channels_last(node,
                              value_step(node, &op_transpose_conv2d, params, NULL, 1,
                                         VALUES(image, kernel, onnx_optional(node, 2))),
                              slides.count);
}

static struct value connect_fully(struct onnx_node *node, struct value rows, struct value weights,
                                  struct value bias)
{
    if (value_shape(rows)->dims[1] != value_shape(weights)->dims[1])
        compose_fail(&node->composer, STATUS_INPUT_SHAPE,
                     "its operands have rows of %" PRId64 " and columns of %" PRId64
                     "; they must be equally long",
                     value_shape(rows)->dims[1], value_shape(weights)->dims[1]);
    return value_step(node, &op_fully_connected, NULL, NULL, 1,
                      VALUES(rows, weights, bias, count_of_images(node, rows)));
}

struct value onnx_general_product(struct onnx_node *node, struct value a, struct value b,
                                  struct value bias)
{
    const float alpha = onnx_float(node, "alpha", 1), beta = onnx_float(node, "beta", 1);
    onnx_require_rank(node, a, 2, 2);
    onnx_require_rank(node, b, 2, 2);
    a = value_move_axis(node, a, onnx_int(node, "transA", 0) != 0, 0);
    b = value_move_axis(node, b, !onnx_int(node, "transB", 0), 0);
    const int64_t columns = value_shape(b)->dims[0];
    if (bias.tensor && alpha == 1 && beta == 1 && value_rank(bias) && !bias.length &&
        tensor_elements(bias.tensor) == columns &&
        value_shape(bias)->dims[value_rank(bias) - 1] == columns)
        return connect_fully(node, a, b, value_reshape(node, bias, SHAPE(columns)));
    const struct value product =
        value_with(node, &op_mul, connect_fully(node, a, b, (struct value){0}), alpha);
    return bias.tensor && beta != 0
               ? value_binary(node, &op_add, product, value_with(node, &op_mul, bias, beta))
               : product;
}

struct value onnx_gemm(struct onnx_node *node)
{
    return onnx_general_product(node, onnx_floats(node, 0), onnx_floats(node, 1),
                                onnx_optional(node, 2));
}

static struct value multiply_matrices(struct onnx_node *node, struct value a, struct value b)
{
    struct shape shape = *value_shape(a);
    const int last = shape.rank - 1;
    if (value_rank(b) > 2 || !b.tensor->is_fixed || (a.length && a.axis))
        return value_step(node, &op_batch_matmul, NULL, NULL,
                          value_rank(b) == 2 ? ~(1U << last) : 0, VALUES(a, b));
    const struct value rows =
        value_reshape_along(node, a, SHAPE(shape_product(&shape, 0, last), shape.dims[last]), 0);
    shape.dims[last] = value_shape(b)->dims[1];
    return value_reshape_along(
        node, connect_fully(node, rows, value_move_axis(node, b, 1, 0), (struct value){0}), shape,
        0);
}

// A list stands for one row on the left, and for one column on the right.
struct value onnx_matrix_product(struct onnx_node *node, struct value a, struct value b)
{
    onnx_require_rank(node, a, 1, MAX_RANK);
    onnx_require_rank(node, b, 1, MAX_RANK);
    const unsigned is_row = value_rank(a) == 1, is_column = value_rank(b) == 1;
    a = value_unsqueeze(node, a, is_row);
    const struct value product =
        multiply_matrices(node, a, value_unsqueeze(node, b, is_column << 1));
    return value_squeeze(node, product, (is_row | is_column << 1) << (value_rank(product) - 2));
}

struct value onnx_matmul(struct onnx_node *node)
{
    return onnx_matrix_product(node, onnx_floats(node, 0), onnx_floats(node, 1));
}

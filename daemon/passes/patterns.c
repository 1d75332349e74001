#include "daemon/passes/patterns.h"

#include <math.h>

#include "daemon/passes/fold.h"

bool is_product(const struct node *node)
{
    const struct op *op = node->op;
    return op == &op_conv2d || op == &op_depthwise_conv2d || op == &op_transpose_conv2d ||
           op == &op_fully_connected || op == &op_batch_matmul;
}

int channel_axis_of(const struct node *product)
{
    const int last = product->inputs[1]->shape.rank - 1;
    if (product->op == &op_batch_matmul)
        return last - ((const Armcld__V1__MatmulParams *)product->params)->transpose_b;
    return product->op == &op_depthwise_conv2d ? last : 0;
}

struct tensor *bias_of(const struct node *product)
{
    return product->input_count > 2 ? product->inputs[2] : NULL;
}

struct tensor *compose_product(struct composer *composer, const struct node *product,
                               const void *params, const struct tensor *encoding,
                               struct tensor *const operands[3])
{
    struct tensor *count = product->input_count > 3 ? product->inputs[3] : NULL;
    composer->name = product->name;
    return compose(composer, product->op, params, encoding,
                   TENSORS(operands[0], operands[1], operands[2], count));
}

struct node *sole_producer(const struct tensor *tensor)
{
    if (sole_writer(tensor, &op_reshape) && tensor->writer->inputs[0]->dtype == tensor->dtype)
        tensor = tensor->writer->inputs[0];
    return tensor_reader_count(tensor) == 1 ? tensor->writer : NULL;
}

bool is_clamped(const struct node *node)
{
    const struct real_range range = params_range(node->params);
    return range.low > -INFINITY || range.high < INFINITY;
}

int32_t stored_even(float value, const struct tensor *encoding)
{
    const struct dtype_info *type = dtype_info(encoding->dtype);
    const float steps = isnan(value) ? 0 : rintf(value / tensor_scale(encoding, 0));
    return (int32_t)fmin(fmax((double)steps + encoding->zero_point, (double)type->min),
                         (double)type->max);
}

void *params_for_bytes(struct composer *composer, const struct node *node,
                       const struct tensor *encoding)
{
    void *params = compose_same_params(composer, node);
    if (!is_clamped(node))
        return params;
    const struct real_range range = params_range(params);
    float bounds[] = {range.low, range.high};
    for (size_t i = 0; i < COUNT_OF(bounds); i++)
        bounds[i] = (float)(stored_even(bounds[i], encoding) - encoding->zero_point) *
                    tensor_scale(encoding, 0);
    params_set_clamp(params, compose_copy(composer, bounds, sizeof(bounds)));
    return params;
}

size_t moved_inputs(const struct node *node)
{
    const struct op *op = node->op;
    if (op == &op_concatenation)
        return node->input_count;
    if (op == &op_pad)
        return !node->inputs[1];
    if (op == &op_max_pool2d)
        return !is_clamped(node);
    if (op == &op_reduce_max || op == &op_reduce_min)
        return tensor_elements(node->inputs[0]) > 0;
    return op == &op_reshape || op == &op_transpose || op == &op_strided_slice ||
           op == &op_gather || op == &op_tile || op == &op_resize_nearest_neighbor;
}

bool keeps_element_order(const struct shape *input, struct permutation order)
{
    int last = -1;
    for (int axis = 0; axis < input->rank; axis++) {
        if (input->dims[order.axes[axis]] == 1)
            continue;
        if (order.axes[axis] < last)
            return false;
        last = order.axes[axis];
    }
    return true;
}

bool quantizes(const struct node *node)
{
    return node && node->op == &op_quantize_to_even;
}

struct tensor *weights_behind(const struct tensor *tensor)
{
    struct tensor *input = written_by(tensor, &op_dequantize) ? tensor->writer->inputs[0] : NULL;
    return input && tensor->dtype == DTYPE_F32 && dtype_info(input->dtype)->size == 1 ? input
                                                                                      : NULL;
}

struct tensor *bytes_behind(const struct tensor *tensor)
{
    struct tensor *bytes = weights_behind(tensor);
    return bytes && dtype_in(bytes->dtype, DTYPES_QASYMM8) ? bytes : NULL;
}

// Composing leaves no two reshapes in a row, but a pass may.
static const struct tensor *before_reshapes(const struct tensor *tensor)
{
    for (int i = 0; i < 4 && written_by(tensor, &op_reshape); i++)
        tensor = tensor->writer->inputs[0];
    return tensor;
}

static bool plain_constant(const struct tensor *tensor, int64_t index, double *value)
{
    tensor = before_reshapes(tensor);
    if (tensor->data || tensor->folded)
        *value = known_value(tensor, index);
    return tensor->data || tensor->folded;
}

bool real_constant(const struct tensor *tensor, int64_t index, double *value)
{
    const struct node *dequantize = written_by(before_reshapes(tensor), &op_dequantize);
    if (!dequantize)
        return plain_constant(tensor, index, value);
    const struct tensor *stored = dequantize->inputs[0];
    const struct node *quantize = before_reshapes(stored)->writer;
    if (!plain_constant(quantizes(quantize) ? quantize->inputs[0] : stored, index, value))
        return false;
    if (quantizes(quantize))
        *value = stored_even((float)*value, quantize->outputs[0]);
    int64_t channel = 0;
    if (stored->scale_count > 1)
        channel = index / shape_product(&stored->shape, stored->axis + 1, stored->shape.rank) %
                  (int64_t)stored->scale_count;
    *value = (*value - stored->zero_point) * tensor_scale(stored, (size_t)channel);
    return true;
}

static bool only_appends_channels(const struct node *pad)
{
    const Armcld__V1__PadParams *params = pad->params;
    bool is_plain = !params->fill && !pad->inputs[1] && tensor_elements(pad->inputs[0]);
    for (size_t i = 0; i + 1 < params->n_padding; i++)
        is_plain &= !params->padding[i];
    return is_plain;
}

struct tensor *take_unpadded(struct graph *graph, struct tensor *tensor)
{
    struct node *pad = sole_writer(tensor, &op_pad);
    if (!pad || !only_appends_channels(pad))
        return tensor;
    graph_remove_node(graph, pad);
    return pad->inputs[0];
}

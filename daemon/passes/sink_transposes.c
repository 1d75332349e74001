// The layout pass. A node that reads a transposed tensor works on the original instead, and its
// result is transposed. So transposes sink through the graph until they meet and cancel: a network
// that goes to NHWC and back around each convolution does so once, at its ports.
#include <string.h>

#include "daemon/passes/patterns.h"
#include "daemon/passes/regroup.h"
#include "proto/fields.h"

struct sinking {
    struct composer *composer;
    const struct node *node;
    int rank;
    struct permutation order; // the node's axis i is the original's axes[i]
    struct tensor *original;  // of the input that leads
};

static struct tensor *in_original_order(const struct sinking *sinking, struct tensor *input)
{
    if (tensor_elements(input) == 1 && sinking->node->op->is_elementwise)
        return input;
    struct shape full = {.rank = sinking->rank};
    for (int axis = 0; axis < full.rank; axis++) {
        const int own = axis - full.rank + input->shape.rank;
        full.dims[axis] = own < 0 ? 1 : input->shape.dims[own];
    }
    return compose_transpose(sinking->composer, compose_reshape(sinking->composer, input, full),
                             permutation_inverse(sinking->order, sinking->rank));
}

// Whether the inputs that would have to be transposed are no more than those that need it no
// longer.
static bool pays(const struct sinking *sinking)
{
    int64_t gain = 0;
    for (size_t i = 0; i < sinking->node->input_count; i++) {
        const struct tensor *input = sinking->node->inputs[i];
        if (written_by(input, &op_transpose))
            gain += tensor_elements(input);
        else if (!input->is_fixed &&
                 (input->shape.rank < sinking->rank ||
                  !keeps_element_order(&input->shape,
                                       permutation_inverse(sinking->order, sinking->rank))))
            gain -= tensor_elements(input);
    }
    return gain >= 0;
}

static struct tensor *sink_operands(const struct sinking *sinking, const void *params)
{
    const struct node *node = sinking->node;
    if (!pays(sinking))
        return NULL;
    struct tensor **inputs =
        compose_alloc(sinking->composer, node->input_count, sizeof(struct tensor *));
    for (size_t i = 0; i < node->input_count; i++)
        inputs[i] = in_original_order(sinking, node->inputs[i]);
    return compose(sinking->composer, node->op, params, node->outputs[0],
                   (struct tensors){inputs, node->input_count});
}

// A list with `width` bytes for each axis.
static void *reordered(const struct sinking *sinking, const void *list, size_t width)
{
    char *copy = compose_alloc(sinking->composer, (size_t)sinking->rank, width);
    for (int axis = 0; axis < sinking->rank; axis++)
        memcpy(copy + (size_t)sinking->order.axes[axis] * width,
               (const char *)list + (size_t)axis * width, width);
    return copy;
}

static int original_axis(const struct sinking *sinking, int axis)
{
    return sinking->order.axes[(axis + sinking->rank) % sinking->rank];
}

// For a result in which each of these axes of the original has become `count` axes.
static void replace_axes(struct sinking *sinking, unsigned axes, int count)
{
    struct permutation order = {0};
    int rank = 0;
    for (int axis = 0; axis < sinking->rank; axis++) {
        const int own = sinking->order.axes[axis];
        const int first = own + __builtin_popcount(axes & ((1U << own) - 1)) * (count - 1);
        for (int i = 0; i < (axes >> own & 1 ? count : 1); i++)
            order.axes[rank++] = first + i;
    }
    sinking->order = order;
}

// False for an operator whose parameters cannot follow.
static bool reorder_params(struct sinking *sinking, void *params)
{
    const struct node *node = sinking->node;
    const ProtobufCMessageDescriptor *type = op_params_type(node->op);
    if (node->op == &op_strided_slice) {
        Armcld__V1__SliceParams *slice = params;
        slice->begin = reordered(sinking, slice->begin, sizeof(int64_t));
        slice->end = reordered(sinking, slice->end, sizeof(int64_t));
        slice->strides = reordered(sinking, slice->strides, sizeof(int64_t));
        return !(slice->begin_mask | slice->end_mask | slice->shrink_axis_mask);
    }
    if (node->op == &op_pad && ((Armcld__V1__PadParams *)params)->n_padding) {
        Armcld__V1__PadParams *pad = params;
        pad->padding = reordered(sinking, pad->padding, 2 * sizeof(int32_t));
    } else if (node->op == &op_tile && ((Armcld__V1__TileParams *)params)->n_multiples) {
        Armcld__V1__TileParams *tile = params;
        tile->multiples = reordered(sinking, tile->multiples, sizeof(int32_t));
    } else if (node->op == &op_gather && !((Armcld__V1__GatherParams *)params)->batch_dims) {
        Armcld__V1__GatherParams *gather = params;
        SET(*gather, axis, original_axis(sinking, gather->axis));
        replace_axes(sinking, 1U << gather->axis, node->inputs[1]->shape.rank);
    } else if (type == &armcld__v1__arg_max_params__descriptor) {
        Armcld__V1__ArgMaxParams *pick = params;
        SET(*pick, axis, original_axis(sinking, pick->axis));
        replace_axes(sinking, 1U << pick->axis, 0);
    } else if (type == &armcld__v1__mean_params__descriptor) {
        Armcld__V1__MeanParams *reduction = params;
        unsigned axes = 0;
        reduction->axes =
            compose_copy(sinking->composer, reduction->axes, reduction->n_axes * sizeof(int32_t));
        for (size_t i = 0; i < reduction->n_axes; i++)
            axes |= 1U << (reduction->axes[i] = original_axis(sinking, reduction->axes[i]));
        replace_axes(sinking, axes, reduction->keep_dims);
    } else {
        return (node->op == &op_softmax || node->op == &op_log_softmax) &&
               original_axis(sinking, -1) == sinking->rank - 1;
    }
    return true;
}

// Only where whole rows are replaced.
static struct tensor *sink_update(const struct sinking *sinking)
{
    struct tensor *const *inputs = sinking->node->inputs;
    const struct shape *indices = &inputs[1]->shape;
    if (indices->rank != 2 || indices->dims[1] != 1 || sinking->order.axes[0] != 0 ||
        !(inputs[0]->is_fixed || written_by(inputs[0], &op_transpose)))
        return NULL;
    struct tensor *input = in_original_order(sinking, inputs[0]);
    return compose(sinking->composer, &op_scatter_update, NULL, NULL,
                   TENSORS(input, inputs[1], sinking->original));
}

static struct tensor *sink_node(struct sinking *sinking)
{
    const struct node *node = sinking->node;
    if (node->op->is_elementwise)
        return sink_operands(sinking, node->params);
    if (node->op == &op_scatter_update)
        return sink_update(sinking);
    void *params = compose_same_params(sinking->composer, node);
    if (node->op == &op_concatenation) {
        Armcld__V1__ConcatenationParams *join = params;
        SET(*join, axis, original_axis(sinking, join->axis));
        return sink_operands(sinking, params);
    }
    if (node->op != &op_look_up && !reorder_params(sinking, params))
        return NULL;
    return compose(sinking->composer, node->op, params, node->outputs[0],
                   TENSORS(sinking->original, node->input_count > 1 ? node->inputs[1] : NULL));
}

// The transpose to sink: of operands, that of the largest.
static const struct node *find_lead(const struct node *node)
{
    if (!node->op->is_elementwise && node->op != &op_concatenation)
        return written_by(node->inputs[node->op == &op_scatter_update ? 2 : 0], &op_transpose);
    const struct tensor *lead = NULL;
    for (size_t i = 0; i < node->input_count; i++) {
        const struct tensor *input = node->inputs[i];
        if (input->scale_count > 1)
            return NULL;
        if (written_by(input, &op_transpose) && !input->is_fixed &&
            input->shape.rank == node->outputs[0]->shape.rank &&
            (!lead || tensor_elements(input) > tensor_elements(lead)))
            lead = input;
    }
    return lead ? lead->writer : NULL;
}

struct tensor *sink_transposes(struct composer *composer, const struct node *node)
{
    const struct node *lead = find_lead(node);
    if (!lead || !tensor_elements(lead->outputs[0]) || node->outputs[0]->scale_count > 1)
        return NULL;
    if (node->op == &op_transpose)
        return compose_transpose(composer, node->inputs[0], permutation_of(node));
    if (lead->outputs[0]->is_fixed || !lead->outputs[0]->shape.rank)
        return NULL;
    if (node->op == &op_reshape)
        return reshape_then_transpose(composer, lead, node->outputs[0]);
    struct sinking sinking = {composer, node, lead->inputs[0]->shape.rank, permutation_of(lead),
                              lead->inputs[0]};
    struct tensor *result = sink_node(&sinking);
    return result ? compose_transpose(composer, result, sinking.order) : NULL;
}

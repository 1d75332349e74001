// A node that only moves dequantized elements moves their bytes instead.
#include "daemon/passes/patterns.h"

// Where the axis of the scales is afterwards, or -1 if it does not stay whole.
static int follow_channels(const struct node *node, const struct tensor *bytes)
{
    const struct shape *from = &bytes->shape, *to = &node->outputs[0]->shape;
    if (node->op == &op_transpose)
        return permutation_inverse(permutation_of(node), from->rank).axes[bytes->axis];
    for (int axis = 0; node->op == &op_reshape && axis < to->rank; axis++)
        if (to->dims[axis] == from->dims[bytes->axis] &&
            shape_product(to, 0, axis) == shape_product(from, 0, bytes->axis))
            return axis;
    return -1;
}

static struct tensor *move_channels(struct composer *composer, const struct node *node,
                                    struct tensor *bytes)
{
    struct tensor encoding = tensor_detached(bytes);
    if (bytes->scale_count <= 1 || !written_by(bytes, &op_reshape) ||
        (encoding.axis = follow_channels(node, bytes)) < 0)
        return NULL;
    struct tensor *plain = compose_relabel(composer, bytes, PLAIN(DTYPE_S8));
    return compose_relabel(
        composer, compose(composer, node->op, node->params, NULL, TENSORS(plain)), &encoding);
}

static struct tensor *move_bytes(struct composer *composer, const struct node *node, size_t moved)
{
    struct tensor **inputs =
        compose_copy(composer, node->inputs, node->input_count * sizeof(struct tensor *));
    for (size_t i = 0; i < moved; i++)
        if (!(inputs[i] = bytes_behind(inputs[i])) || !same_encoding(inputs[i], inputs[0]))
            return NULL;
    return compose(composer, node->op, node->params, NULL,
                   (struct tensors){inputs, node->input_count});
}

struct tensor *sink_dequantize(struct composer *composer, const struct node *node)
{
    const size_t moved = moved_inputs(node);
    struct tensor *bytes = moved ? weights_behind(node->inputs[0]) : NULL;
    if (bytes)
        bytes = bytes->dtype == DTYPE_QSYMM8_PER_CHANNEL ? move_channels(composer, node, bytes)
                                                         : move_bytes(composer, node, moved);
    return bytes ? compose(composer, &op_dequantize, NULL, PLAIN(DTYPE_F32), TENSORS(bytes)) : NULL;
}

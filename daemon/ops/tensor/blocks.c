// space_to_batch and batch_to_space.
#include "daemon/ops/tensor/slices.h"

struct blocking {
    int64_t block[2], before[2], total[2];
};

static bool read_blocking(const struct node *node, struct blocking *blocking, struct status *status)
{
    const Armcld__V1__BlockParams *params = node->params;
    int64_t padding[4] = {0};
    *blocking = (struct blocking){0};
    if (!require_rank(node->inputs[0], 4, 4, status) ||
        !require_same_encoding(node->outputs[0], node->inputs[0], status) ||
        !read_ints("block", params->block, params->n_block, 2, 1, blocking->block, status) ||
        !read_ints("padding", params->padding, params->n_padding, 4, 0, padding, status))
        return false;
    for (size_t axis = 0; axis < 2; axis++) {
        blocking->before[axis] = padding[2 * axis];
        blocking->total[axis] = padding[2 * axis] + padding[2 * axis + 1];
    }
    return true;
}

static bool check_to_batch(struct node *node, struct status *status)
{
    const struct tensor *input = node->inputs[0];
    struct shape *shape = &node->outputs[0]->shape;
    struct blocking blocking;
    if (!read_blocking(node, &blocking, status))
        return false;
    *shape = input->shape;
    for (int axis = 0; axis < 2; axis++) {
        const int64_t padded = shape->dims[1 + axis] + blocking.total[axis];
        if (padded % blocking.block[axis])
            return status_fail(status, STATUS_INPUT_SHAPE,
                               "the padded %s of '%s' is %" PRId64
                               "; it must be a multiple of block[%d], %" PRId64,
                               axis ? "width" : "height", input->name, padded, axis,
                               blocking.block[axis]);
        shape->dims[1 + axis] = padded / blocking.block[axis];
        shape->dims[0] = size_multiply(shape->dims[0], blocking.block[axis]);
    }
    return true;
}

static bool check_to_space(struct node *node, struct status *status)
{
    const struct tensor *input = node->inputs[0];
    struct shape *shape = &node->outputs[0]->shape;
    struct blocking blocking;
    if (!read_blocking(node, &blocking, status))
        return false;
    *shape = input->shape;
    const int64_t places = blocking.block[0] * blocking.block[1];
    if (shape->dims[0] % places)
        return status_fail(status, STATUS_INPUT_SHAPE,
                           "tensor '%s' has shape %s; its batch must be a multiple of the %" PRId64
                           " pixels in a block",
                           input->name, shape_text(shape).text, places);
    shape->dims[0] /= places;
    for (int axis = 0; axis < 2; axis++) {
        const int64_t whole = shape->dims[1 + axis] * blocking.block[axis];
        if (blocking.total[axis] > whole)
            return status_fail(status, STATUS_PARAM,
                               "padding cuts %" PRId64 " off the %s; there is only %" PRId64,
                               blocking.total[axis], axis ? "width" : "height", whole);
        shape->dims[1 + axis] = whole - blocking.total[axis];
    }
    return true;
}

static void lower(const struct node *node, struct plan *plan)
{
    struct blocking blocking;
    if (read_blocking(node, &blocking, &plan->status))
        (node->op == &op_space_to_batch ? regroup_to_batch : regroup_to_space)(
            plan, node->inputs[0], node->outputs[0], blocking.block, blocking.before);
}

#define BLOCK_OP(op_name, check_function)                                                          \
    const struct op op_##op_name = {                                                               \
        .name = #op_name,                                                                          \
        .inputs = {{.role = "input", .dtypes = DTYPES_MOVABLE}},                                   \
        .outputs = {{.role = "output"}},                                                           \
        .check = (check_function),                                                                 \
        .lower = lower,                                                                            \
    }

BLOCK_OP(space_to_batch, check_to_batch);
BLOCK_OP(batch_to_space, check_to_space);

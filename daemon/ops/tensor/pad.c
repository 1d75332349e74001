#include "daemon/ops/tensor/gather.h"

static bool check(struct node *node, struct status *status)
{
    const Armcld__V1__PadParams *params = node->params;
    const struct tensor *input = node->inputs[0];
    struct tensor *output = node->outputs[0];
    size_t rank = (size_t)input->shape.rank;
    int64_t padding[2 * MAX_RANK] = {0};
    if (!require_same_encoding(output, input, status) ||
        !read_ints("padding", params->padding, params->n_padding, 2 * rank, 0, padding, status))
        return false;
    output->shape = input->shape;
    for (size_t axis = 0; axis < rank; axis++)
        output->shape.dims[axis] += padding[2 * axis] + padding[2 * axis + 1];
    return pass_rows(input, output, !padding[0] && !padding[1], status);
}

static void lower(const struct node *node, struct plan *plan)
{
    const Armcld__V1__PadParams *params = node->params;
    struct view view = view_of(node->inputs[0]);
    for (size_t axis = 0; 2 * axis < params->n_padding; axis++) {
        view.axes[axis].before = params->padding[2 * axis];
        view.axes[axis].size = node->outputs[0]->shape.dims[axis];
    }
    gather_view(plan, node->inputs[0], &view, node->outputs[0]->buffer);
}

SIMPLE_OP(pad, DTYPES_MOVABLE, .check = check, .lower = lower);

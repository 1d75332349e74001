#include "daemon/ops/tensor/slices.h"

static bool check(struct node *node, struct status *status)
{
    const Armcld__V1__TileParams *params = node->params;
    const struct tensor *input = node->inputs[0];
    struct tensor *output = node->outputs[0];
    int64_t multiples[MAX_RANK] = {1, 1, 1, 1, 1, 1};
    if (!require_same_encoding(output, input, status) ||
        !read_ints("multiples", params->multiples, params->n_multiples, (size_t)input->shape.rank,
                   0, multiples, status))
        return false;
    output->shape = input->shape;
    for (int axis = 0; axis < input->shape.rank; axis++)
        output->shape.dims[axis] *= multiples[axis];
    return pass_rows(input, output, multiples[0] == 1, status);
}

static void repeat_axis(struct plan *plan, const struct node *node, int axis,
                        const struct tensor *from, const struct tensor *to)
{
    (void)node;
    struct tensor blocks = *from;
    blocks.shape = SHAPE(shape_product(&from->shape, 0, axis), 1,
                         shape_product(&from->shape, axis, from->shape.rank));
    struct view view = view_of(&blocks);
    const int64_t times = to->shape.dims[axis] / from->shape.dims[axis];
    view.axes[1] = (struct view_axis){times, 0, 0, times};
    gather_view(plan, from, &view, to->buffer);
}

static void lower(const struct node *node, struct plan *plan)
{
    grow_axis_by_axis(plan, node, repeat_axis);
}

SIMPLE_OP(tile, DTYPES_MOVABLE, .check = check, .lower = lower);

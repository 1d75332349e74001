#include <inttypes.h>

#include "daemon/ops/linear/gemm.h"

// A shared B makes the whole batch one tall product.
static struct linear linear_of(const struct node *node)
{
    const struct shape *b = &node->inputs[1]->shape;
    int64_t depth = b->dims[b->rank - 2], columns = b->dims[b->rank - 1];
    return (struct linear){node->inputs[0],
                           node->inputs[1],
                           node->inputs[2],
                           node->outputs[0],
                           *(const Armcld__V1__MatrixParams *)node->params,
                           .depth = depth,
                           .columns = columns,
                           .batches = b->rank == 3 ? b->dims[0] : 1,
                           .depth_stride = columns,
                           .column_stride = 1,
                           .batch_stride = depth * columns,
                           .channel_axis = b->rank - 1};
}

static bool check(struct node *node, struct status *status)
{
    const struct tensor *a = node->inputs[0], *b = node->inputs[1];
    if (!require_rank(a, 2, 3, status) || !require_rank(b, 2, a->shape.rank, status))
        return false;
    const struct linear linear = linear_of(node);
    if (!stage_check_types(&linear, status))
        return false;
    int last = a->shape.rank - 1;
    if (a->shape.dims[last] != linear.depth)
        return status_fail(status, STATUS_INPUT_SHAPE,
                           "tensor '%s' has %" PRId64
                           " columns; it must have as many as '%s' has rows, %" PRId64,
                           a->name, a->shape.dims[last], b->name, linear.depth);
    if (linear.batches != 1 && linear.batches != a->shape.dims[0])
        return status_fail(status, STATUS_INPUT_SHAPE,
                           "tensor '%s' has a batch of %" PRId64
                           "; it must be 1 or that of '%s', %" PRId64,
                           b->name, linear.batches, a->name, a->shape.dims[0]);
    node->outputs[0]->shape = a->shape;
    node->outputs[0]->shape.dims[last] = linear.columns;
    node->outputs[0]->rows = a->rows;
    return stage_check(&linear, status);
}

static void lower(const struct node *node, struct plan *plan)
{
    const struct linear linear = linear_of(node);
    gemm_lower(gemm_of(&linear, tensor_elements(linear.input) / linear.depth / linear.batches),
               plan);
}

const struct op op_gemm_lowp = {
    .name = "gemm_lowp",
    .inputs = {{.role = "a", .dtypes = DTYPES_QASYMM8, .variable_rows = true},
               {.role = "b"},
               {.role = "bias", .optional = true}},
    .outputs = {{.role = "output"}},
    .gives_sums = matrix_gives_sums,
    .check = check,
    .lower = lower,
};

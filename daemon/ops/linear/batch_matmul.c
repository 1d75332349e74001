// Products of matrices, whose other axes broadcast.
#include "daemon/ops/linear/gemm.h"
#include "daemon/ops/tensor/elementwise.h"
#include "daemon/ops/tensor/slices.h"

static struct shape batch_of(const struct tensor *tensor)
{
    struct shape batch = tensor->shape;
    batch.rank -= 2;
    return batch;
}

static struct linear linear_of(const struct node *node)
{
    const Armcld__V1__MatmulParams *params = node->params;
    const struct shape *b = &node->inputs[1]->shape;
    const int64_t depth = size_from_end(b, !params->transpose_b),
                  columns = size_from_end(b, params->transpose_b != 0);
    return (struct linear){node->inputs[0],
                           node->inputs[1],
                           NULL,
                           node->outputs[0],
                           {.has_output_stage = params->has_output_stage,
                            .output_stage = params->output_stage,
                            .multiplier_precision = params->multiplier_precision},
                           .depth = depth,
                           .columns = columns,
                           .batches = shape_product(b, 0, b->rank - 2),
                           .depth_stride = params->transpose_b ? 1 : columns,
                           .column_stride = params->transpose_b ? depth : 1,
                           .batch_stride = depth * columns,
                           .channel_axis = b->rank - (params->transpose_b ? 2 : 1)};
}

static bool check(struct node *node, struct status *status)
{
    const bool transposes = ((const Armcld__V1__MatmulParams *)node->params)->transpose_a;
    const struct tensor *a = node->inputs[0], *b = node->inputs[1];
    struct shape *shape = &node->outputs[0]->shape;
    if (!require_rank(a, 2, MAX_RANK, status) || !require_rank(b, 2, MAX_RANK, status))
        return false;
    const struct linear linear = linear_of(node);
    const struct shape a_batch = batch_of(a), b_batch = batch_of(b);
    if (!stage_check_types(&linear, status))
        return false;
    if (size_from_end(&a->shape, transposes) != linear.depth ||
        !broadcast_shapes(&a_batch, &b_batch, shape))
        return status_fail(status, STATUS_INPUT_SHAPE,
                           "tensors '%s' and '%s' have shapes %s and %s; the sizes that are summed "
                           "over must be equal, and those before the last two equal or 1",
                           a->name, b->name, shape_text(&a->shape).text,
                           shape_text(&b->shape).text);
    shape->dims[shape->rank++] = size_from_end(&a->shape, !transposes);
    shape->dims[shape->rank++] = linear.columns;
    return stage_check(&linear, status);
}

// The operand with every batch of the output, copied only if it must be.
static struct tensor spread(struct plan *plan, const struct tensor *operand,
                            const struct shape *output, bool transposes)
{
    const int rank = output->rank;
    struct tensor aligned = *operand;
    aligned.shape.rank = rank;
    for (int axis = 0; axis < rank; axis++)
        aligned.shape.dims[axis] = size_from_end(&operand->shape, rank - 1 - axis);
    const struct view stored = view_of(&aligned);
    struct view view = stored;
    struct shape shape = {.rank = rank};
    for (int axis = 0; axis < rank; axis++) {
        if (axis >= rank - 2 && transposes)
            view.axes[axis] = stored.axes[2 * rank - 3 - axis];
        else if (axis < rank - 2 && aligned.shape.dims[axis] == 1)
            view.axes[axis] = (struct view_axis){output->dims[axis], 0, 0, output->dims[axis]};
        shape.dims[axis] = view.axes[axis].size;
    }
    if (!transposes && shape_equal(&shape, &aligned.shape))
        return *operand;
    const struct tensor copy = scratch_like(plan, operand, shape);
    if (!plan->status.code)
        gather_view(plan, operand, &view, copy.buffer);
    return copy;
}

// A single B makes the whole batch one tall product.
static void lower(const struct node *node, struct plan *plan)
{
    const Armcld__V1__MatmulParams *params = node->params;
    const struct shape *shape = &node->outputs[0]->shape;
    struct linear linear = linear_of(node);
    const struct tensor a = spread(plan, linear.input, shape, params->transpose_a);
    const struct tensor b =
        linear.batches == 1 ? *linear.weights : spread(plan, linear.weights, shape, false);
    if (plan->status.code)
        return;
    linear.input = &a;
    linear.weights = &b;
    linear.batches = shape_product(&b.shape, 0, b.shape.rank - 2);
    gemm_lower(gemm_of(&linear, tensor_elements(&a) / linear.depth / linear.batches), plan);
}

const struct op op_batch_matmul = {
    .name = "batch_matmul",
    .inputs = {{.role = "a", .dtypes = DTYPES_FLOAT | DTYPES_QASYMM8}, {.role = "b"}},
    .outputs = {{.role = "output"}},
    .check = check,
    .lower = lower,
};

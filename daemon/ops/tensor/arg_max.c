#include "daemon/ops/tensor/arg_max.h"

static bool check(struct node *node, struct status *status)
{
    const Armcld__V1__ArgMaxParams *params = node->params;
    const struct tensor *input = node->inputs[0];
    struct tensor *output = node->outputs[0];
    int axis;
    if (!require_dtype(output, DTYPE_BIT(S32) | DTYPE_BIT(S64), status) ||
        !require_rank(input, 1, MAX_RANK, status) ||
        !read_axis("axis", params->axis, input, &axis, status))
        return false;
    if (input->shape.dims[axis] == 0)
        return status_fail(status, STATUS_INPUT_SHAPE,
                           "tensor '%s' has shape %s; axis %d needs at least one element",
                           input->name, shape_text(&input->shape).text, axis);
    output->shape.rank = 0;
    for (int i = 0; i < input->shape.rank; i++)
        if (i != axis)
            output->shape.dims[output->shape.rank++] = input->shape.dims[i];
    return require_terms(input, input->shape.dims[axis], MAX_ROW_TERMS, status) &&
           pass_rows(input, output, axis > 0, status);
}

static int flip_of(const struct node *node)
{
    const bool is_min = node->op == &op_arg_min;
    if (node->inputs[0]->dtype == DTYPE_F32)
        return is_min ? INT32_MIN : 0;
    if (node->inputs[0]->dtype == DTYPE_S32)
        return is_min ? INT32_MAX : INT32_MIN;
    return byte_encoding_of(node->inputs[0]).flip ^ (is_min ? UINT8_MAX : 0);
}

static void lower(const struct node *node, struct plan *plan)
{
    const Armcld__V1__ArgMaxParams *params = node->params;
    const struct tensor *input = node->inputs[0];
    const struct tensor *output = node->outputs[0];
    int rank = input->shape.rank;
    int axis = (params->axis + rank) % rank;
    const struct arg_max job = {.input = input->buffer,
                                .output = output->buffer,
                                .rows = tensor_elements(output),
                                .depth = input->shape.dims[axis],
                                .inner = shape_product(&input->shape, axis + 1, rank),
                                .storage = storage_of(input),
                                .flip = flip_of(node),
                                .is_wide = output->dtype == DTYPE_S64};
    plan_choose(plan, "arg_max", &job);
}

static void lower_portable(const void *job, struct plan *plan)
{
    const struct arg_max *a = job;
    dispatch_reduction(plan, "tensor/rows.cl", "arg_max", a->rows, a->depth / CHUNK, 4 * a->depth,
                       ARGS(READS(a->input), WRITES(a->output), INT(a->rows), INT(a->depth),
                            INT(a->inner), INT(a->storage), INT(a->flip), INT(a->is_wide)));
}

const struct variant variant_arg_max_portable = {.name = "arg_max.portable",
                                                 .lower = lower_portable};

#define DTYPES_ORDERED (DTYPES_REAL | DTYPES_BYTES | DTYPE_BIT(S32) | DTYPE_BIT(BOOL))

SIMPLE_OP(arg_max, DTYPES_ORDERED, .check = check, .lower = lower);
SIMPLE_OP(arg_min, DTYPES_ORDERED, .check = check, .lower = lower);

#include "daemon/ops/tensor/common.h"

// Sharing a row no longer than this in a team costs a CPU more than it saves.
enum { SHORT_ROW_BYTES = 4096 };

static bool check(struct node *node, struct status *status)
{
    const Armcld__V1__ArgMaxParams *params = node->params;
    const struct tensor *input = node->inputs[0];
    struct tensor *output = node->outputs[0];
    int axis;
    if (!require_dtype(output, DTYPE_SET(S32) | DTYPE_SET(S64), status) ||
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
    return pass_rows(input, output, axis > 0, status);
}

static void lower(const struct node *node, struct plan *plan)
{
    const Armcld__V1__ArgMaxParams *params = node->params;
    const struct tensor *input = node->inputs[0];
    const struct tensor *output = node->outputs[0];
    int rank = input->shape.rank;
    int axis = (params->axis + rank) % rank;
    int64_t rows = tensor_elements(output);
    int64_t depth = input->shape.dims[axis];
    int flip = input->dtype == DTYPE_F32 ? -1 : byte_encoding_of(input).flip;
    int64_t inner = shape_product(&input->shape, axis + 1, rank);
    bool is_wide = output->dtype == DTYPE_S64;
    if ((plan->device.features & FEATURE_X86_AVX2) && flip >= 0 && inner == 1 && depth >= CHUNK &&
        depth <= SHORT_ROW_BYTES) {
        dispatch_items(plan, "x86/arg_max.cl", "arg_max_short_rows", rows,
                       ARGS(READS(input->buffer), WRITES(output->buffer), INT(rows), INT(depth),
                            INT(flip), INT(is_wide)));
        return;
    }
    dispatch_reduction(plan, "tensor/rows.cl", "arg_max", rows, depth / CHUNK,
                       ARGS(READS(input->buffer), WRITES(output->buffer), INT(rows), INT(depth),
                            INT(inner), INT(flip), INT(is_wide)));
}

SIMPLE_OP(arg_max, DTYPES_REAL | DTYPES_BYTES, check, lower);

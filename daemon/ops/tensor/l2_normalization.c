#include "daemon/ops/tensor/common.h"

static bool check(struct node *node, struct status *status)
{
    return check_row_function(node, 128, 128, status);
}

static void lower(const void *job, struct plan *plan)
{
    const struct node *node = job;
    const struct tensor *input = node->inputs[0];
    const int64_t depth = input->shape.dims[input->shape.rank - 1],
                  rows = tensor_elements(input) / depth;
    const struct byte_encoding encoding = byte_encoding_of(input);
    dispatch_reduction(plan, "tensor/normalize.cl", plan_parameters(plan), rows,
                       divide_up(depth, CHUNK), divide_up(depth, CHUNK) * ROW_CHUNK_WORK,
                       ARGS(READS(input->buffer), WRITES(node->outputs[0]->buffer), INT(rows),
                            INT(depth), input->dtype == DTYPE_F32 ? NO_ARG : VALUE(encoding)));
}

const struct variant variant_l2_normalization_floats = {.name = "l2_normalization.floats",
                                                        .fits = reads_floats,
                                                        .lower = lower,
                                                        .parameters = "normalize_floats"};

const struct variant variant_l2_normalization_bytes = {.name = "l2_normalization.bytes",
                                                       .fits = reads_integers,
                                                       .lower = lower,
                                                       .parameters = "normalize_bytes"};

SIMPLE_OP(l2_normalization, DTYPES_REAL, .check = check, .family = "l2_normalization");

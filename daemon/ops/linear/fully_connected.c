#include "daemon/ops/linear/fully_connected.h"

#include <inttypes.h>

#include "daemon/ops/linear/gemm.h"

struct linear fully_connected_linear(const struct node *node)
{
    const struct shape *weights = &node->inputs[1]->shape;
    return (struct linear){node->inputs[0],
                           node->inputs[1],
                           node->inputs[2],
                           node->outputs[0],
                           *(const Armcld__V1__MatrixParams *)node->params,
                           .depth = weights->dims[1],
                           .columns = weights->dims[0],
                           .batches = 1,
                           .depth_stride = 1,
                           .column_stride = weights->dims[1]};
}

static bool check(struct node *node, struct status *status)
{
    const struct linear linear = fully_connected_linear(node);
    const struct tensor *input = linear.input;
    if (!stage_check_types(&linear, status) || !require_rank(linear.weights, 2, 2, status) ||
        !stage_check(&linear, status) || !require_one_element(node->inputs[3], status))
        return false;
    if (tensor_elements(input) % linear.depth)
        return status_fail(status, STATUS_INPUT_SHAPE,
                           "tensor '%s' has shape %s; it must hold whole rows of %" PRId64
                           ", the last dimension of '%s'",
                           input->name, shape_text(&input->shape).text, linear.depth,
                           linear.weights->name);
    if (input->rows && shape_product(&input->shape, 1, input->shape.rank) != linear.depth)
        return status_fail(
            status, STATUS_INPUT_SHAPE,
            "tensor '%s' has shape %s and a varying number of rows; each must hold %" PRId64
            " elements",
            input->name, shape_text(&input->shape).text, linear.depth);
    node->outputs[0]->shape = SHAPE(tensor_elements(input) / linear.depth, linear.columns);
    node->outputs[0]->rows = input->rows;
    return true;
}

static void lower(const struct node *node, struct plan *plan)
{
    const struct linear linear = fully_connected_linear(node);
    struct gemm gemm = gemm_of(&linear, linear.output->shape.dims[0]);
    gemm.wanted = wanted_rows(node, node->inputs[3]);
    gemm_lower(gemm, plan);
}

const struct op op_fully_connected = {
    .name = "fully_connected",
    .inputs = {{.role = "input", .dtypes = DTYPES_FLOAT | DTYPES_QASYMM8, .variable_rows = true},
               {.role = "weights"},
               {.role = "bias", .optional = true},
               COUNT_PORT},
    .outputs = {{.role = "output"}},
    .gives_sums = matrix_gives_sums,
    .check = check,
    .lower = lower,
};

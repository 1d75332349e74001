#include "daemon/ops/linear/conv2d_add.h"

#include "daemon/ops/linear/conv2d.h"

struct convolution_operands operands_with_residual(const struct node *node)
{
    struct convolution_operands operands = convolution_operands_of(node);
    if (node->op != &op_conv2d_add)
        return operands;
    const struct conv2d_add *params = node->params;
    operands.params = params->convolution;
    operands.output = &params->result;
    operands.residual = (struct residual){node->inputs[ADDEND_PLACE], node->outputs[0], params->add,
                                          params->result_first};
    return operands;
}

// The two nodes that it stands for have passed their checks.
static bool check(struct node *node, struct status *status)
{
    const struct conv2d_add *params = node->params;
    struct tensor *output = node->outputs[0];
    output->shape = params->result.shape;
    return require_shape(node->inputs[ADDEND_PLACE], output->shape, status) &&
           share_rows(node->inputs[0], &output->rows, status) &&
           share_rows(node->inputs[ADDEND_PLACE], &output->rows, status);
}

static void lower(const struct node *node, struct plan *plan)
{
    conv2d_lower(operands_with_residual(node), wanted_rows(node, NULL), plan);
}

const struct op op_conv2d_add = {
    .name = "conv2d_add",
    .inputs = {{.role = "input", .dtypes = DTYPES_QASYMM8, .variable_rows = true},
               {.role = "weights"},
               {.role = "bias", .optional = true},
               {.role = "addend", .dtypes = DTYPES_QASYMM8, .variable_rows = true}},
    .outputs = {{.role = "output", .dtypes = DTYPES_QASYMM8}},
    .check = check,
    .lower = lower,
};

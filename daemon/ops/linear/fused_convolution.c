#include "daemon/ops/linear/fused_convolution.h"

#include "daemon/ops/linear/conv2d.h"
#include "daemon/ops/linear/depthwise_conv2d.h"

struct convolution_operands fused_operands_of(const struct node *node)
{
    struct convolution_operands operands = convolution_operands_of(node);
    if (is_convolution(node))
        return operands;
    const struct fused_convolution *params = node->params;
    operands.params = params->convolution;
    if (node->op == &op_conv2d_floats)
        operands.slopes = node->inputs[SLOPES_PLACE] ? node->inputs[SLOPES_PLACE]->buffer : 0;
    else if (node->op != &op_depthwise_floats)
        operands.output = &params->result;
    operands.activation = params->activation;
    if (params->map)
        operands.mapping = (struct mapping){.result = params->add && !params->mapped_sum
                                                          ? byte_map_result(params->map)
                                                          : node->outputs[0],
                                            .follows_add = params->mapped_sum};
    if (params->add)
        operands.residual =
            (struct residual){node->inputs[ADDEND_PLACE], params->mapped_sum ?: node->outputs[0],
                              params->add, params->result_first};
    return operands;
}

// The nodes that it stands for have passed their checks.
static bool check(struct node *node, struct status *status)
{
    const struct fused_convolution *params = node->params;
    struct tensor *output = node->outputs[0];
    output->shape = params->result.shape;
    return share_rows(node->inputs[0], &output->rows, status) &&
           (!params->add || share_rows(node->inputs[ADDEND_PLACE], &output->rows, status));
}

bool check_merged(struct node *node, struct status *status)
{
    (void)node, (void)status;
    return true;
}

buffer_id fused_table(const struct node *node, struct plan *plan)
{
    const struct fused_convolution *params = node->params;
    return !is_convolution(node) && params->map ? byte_map_table(params->map, plan) : 0;
}

static void lower(const struct node *node, struct plan *plan)
{
    struct convolution_operands operands = fused_operands_of(node);
    operands.mapping.table = fused_table(node, plan);
    if (is_any_depthwise(node))
        depthwise_lower(operands, plan);
    else
        conv2d_lower(operands, wanted_rows(node, NULL), plan);
}

static bool takes_view(const struct node *node, const struct tensor *tensor,
                       const struct placement *placement, const struct plan *plan)
{
    (void)plan;
    const struct fused_convolution *params = node->params;
    return !is_any_depthwise(node) &&
           !(node->op == &op_conv2d_floats && tensor == node->inputs[SLOPES_PLACE]) &&
           conv2d_takes_view(node, params->convolution, tensor, placement);
}

#define FUSED_OP(op_name, ...)                                                                     \
    const struct op op_##op_name = {                                                               \
        .name = #op_name,                                                                          \
        .inputs = {{.role = "input", .variable_rows = true},                                       \
                   {.role = "weights"},                                                            \
                   {.role = "bias", .optional = true},                                             \
                   __VA_ARGS__},                                                                   \
        .outputs = {{.role = "output"}},                                                           \
        .check = check,                                                                            \
        .lower = lower,                                                                            \
        .takes_view = takes_view,                                                                  \
    }

FUSED_OP(conv2d_map);
FUSED_OP(depthwise_map);
FUSED_OP(depthwise_floats);
FUSED_OP(conv2d_add, {.role = "addend", .variable_rows = true});
FUSED_OP(conv2d_floats, {.role = "addend", .optional = true, .variable_rows = true},
         {.role = "slopes", .optional = true});

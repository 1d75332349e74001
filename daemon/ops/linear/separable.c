#include "daemon/ops/linear/separable.h"

#include "daemon/ops/linear/conv2d.h"
#include "daemon/ops/linear/depthwise_conv2d.h"
#include "daemon/ops/linear/fused_convolution.h"

static int gate_side(const struct node *mul)
{
    return tensor_elements(mul->inputs[1]) <= tensor_elements(mul->inputs[0]);
}

struct tensor *separable_input(const struct separable_block *block)
{
    const struct node *first = block->layers[FIRST_LAYER];
    return first->inputs[is_gated(block) && !gate_side(first)];
}

struct tensor *separable_gate(const struct separable_block *block)
{
    const struct node *first = block->layers[FIRST_LAYER];
    return is_gated(block) ? first->inputs[gate_side(first)] : NULL;
}

const struct tensor *separable_addend(const struct separable_block *block)
{
    return fused_operands_of(block->layers[POINTWISE_LAYER]).residual.addend;
}

struct tensor *separable_result(const struct separable_block *block, int layer)
{
    return block->layers[layer] ? block->layers[layer]->outputs[0] : NULL;
}

bool separable_read(const struct node *node, int layer, struct convolution *convolution)
{
    struct status checked;
    if (layer == FIRST_LAYER ? !is_any_depthwise(node) : !is_uncounted_conv2d(node))
        return false;
    const struct convolution_operands operands = fused_operands_of(node);
    if (operands.params->layout != ARMCLD__V1__LAYOUT__LAYOUT_NHWC)
        return false;
    if (layer == FIRST_LAYER)
        return depthwise_read(convolution, operands, &checked);
    return conv2d_read(convolution, operands, &checked) && !convolution->linear.grouped &&
           !conv2d_gemm(convolution).gather &&
           (layer == POINTWISE_LAYER || !operands.residual.addend);
}

static void lower(const struct node *node, struct plan *plan)
{
    plan_choose(plan, "separable", node->params);
}

const struct op op_separable = {
    .name = "separable",
    .inputs = {{.role = "operands", .repeats = true, .variable_rows = true}},
    .outputs = {{.role = "output"}, {.role = "second_output", .optional = true}},
    .check = check_merged,
    .lower = lower,
};

// Convolutions whose output stage goes on through a table, or adds another tensor, or does both.
// With floats, it may apply an activation, add, and then apply a PReLU. Only passes
// make them.
#pragma once

#include "daemon/ops/linear/convolution.h"
#include "daemon/ops/tensor/byte_map.h"

struct fused_convolution {
    const Armcld__V1__ConvolutionParams *convolution;
    struct tensor result; // what the convolution rounds to, and never stores
    const struct byte_map *map;
    const struct tensor *mapped_sum; // what the add rounds to, if the table comes after it
    struct activation activation;
    const Armcld__V1__ArithmeticParams *add;
    bool result_first; // among the add's operands
};

// Their inputs are "input", "weights" and "bias". The last is NHWC, and also has an "addend".
extern const struct op op_conv2d_map, op_depthwise_map, op_conv2d_add;

// Of F32. The first may also have an "addend" and "slopes", if it is NHWC and in one group.
extern const struct op op_conv2d_floats, op_depthwise_floats;
enum { ADDEND_PLACE = 3, SLOPES_PLACE };

static inline bool is_any_depthwise(const struct node *node)
{
    const struct op *op = node->op;
    return op == &op_depthwise_conv2d || op == &op_depthwise_map || op == &op_depthwise_floats;
}

// Fused or not. With a count, a conv2d skips work that a fused one would do.
static inline bool is_uncounted_conv2d(const struct node *node)
{
    const struct op *op = node->op;
    return op == &op_conv2d
               ? !node->inputs[3]
               : op == &op_conv2d_map || op == &op_conv2d_add || op == &op_conv2d_floats;
}

// Of an NHWC conv2d, fused or not.
static inline bool has_groups(const struct node *node)
{
    return node->inputs[0]->shape.dims[3] != node->inputs[1]->shape.dims[3];
}

// For struct op, where a node stands for several layers. Those have passed their checks, and given
// the outputs their shapes.
bool check_merged(struct node *node, struct status *status);

// The table of a fused convolution, planned now. 0 if it has none.
buffer_id fused_table(const struct node *node, struct plan *plan);

// Of one of those, or of any other convolution.
struct convolution_operands fused_operands_of(const struct node *node);

// What conv2d and depthwise_conv2d share: the window, and NCHW by way of NHWC.
#pragma once

#include "daemon/ops/linear/stage.h"

#define CONVOLUTION_PORTS(...)                                                                     \
    .inputs = {{.role = "input", .dtypes = DTYPES_FLOAT | DTYPES_QASYMM8, .variable_rows = true},  \
               {.role = "weights"},                                                                \
               {.role = "bias", .optional = true},                                                 \
               __VA_ARGS__},                                                                       \
    .outputs = {{.role = "output"}}

struct convolution {
    struct linear linear; // the operator fills in how the weights lie
    struct image input;
    struct window window;
    Armcld__V1__Layout layout;
};

struct convolution_operands {
    const Armcld__V1__ConvolutionParams *params;
    const struct tensor *input, *weights, *bias, *output;
    struct mapping mapping;
    struct activation activation;
    struct residual residual;
    buffer_id slopes;
};

// Of a conv2d or a depthwise_conv2d.
static inline struct convolution_operands convolution_operands_of(const struct node *node)
{
    return (struct convolution_operands){node->params, node->inputs[0], node->inputs[1],
                                         node->inputs[2], .output = node->outputs[0]};
}

// Checks types, ranks and the window.
bool convolution_read(struct convolution *convolution, struct convolution_operands operands,
                      struct status *status);

// Checks the output stage and sets the output's shape.
bool convolution_finish_check(const struct convolution *convolution, struct node *node,
                              struct status *status);

struct nhwc_buffers {
    buffer_id input, output;
};

// These go around the dispatches of a convolution, and transpose if its layout is NCHW.
struct nhwc_buffers convolution_enter(const struct convolution *convolution, struct plan *plan);
void convolution_leave(const struct convolution *convolution, struct plan *plan,
                       struct nhwc_buffers buffers);

static inline bool is_convolution(const struct node *node)
{
    return node->op == &op_conv2d || node->op == &op_depthwise_conv2d;
}

static inline bool is_nhwc(const struct node *convolution)
{
    return convolution_operands_of(convolution).params->layout == ARMCLD__V1__LAYOUT__LAYOUT_NHWC;
}

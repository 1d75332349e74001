// What conv2d and depthwise_conv2d share: the window, and NCHW by way of NHWC.
#pragma once

#include "daemon/ops/linear/stage.h"

#define CONVOLUTION_PORTS                                                                          \
    .inputs = {{.role = "input", .dtypes = DTYPES_FLOAT | DTYPES_QASYMM8, .variable_rows = true},  \
               {.role = "weights"},                                                                \
               {.role = "bias", .optional = true}},                                                \
    .outputs = {{.role = "output"}}

struct convolution {
    struct linear linear; // the operator fills in how the weights lie
    struct image input;
    struct window window;
    Armcld__V1__Layout layout;
};

// Checks types, ranks and the window.
bool convolution_read(struct convolution *convolution, const struct node *node,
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

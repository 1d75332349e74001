// The parts of depthwise_conv2d that a fused kernel needs too.
#pragma once

#include "daemon/ops/linear/convolution.h"

// As in kernels/linear/depthwise.h.
struct depthwise {
    int32_t height, width, channels, output_height, output_width, output_channels;
    int32_t kernel_height, kernel_width, stride_y, stride_x, dilation_y, dilation_x, top, left;
    int32_t vectors, strip_rows;
    uint32_t fill, flip;
    int32_t weight_zero_point;
};

bool depthwise_read(struct convolution *convolution, const struct node *node,
                    struct status *status);

// With a dot product the input is made signed, and otherwise unsigned.
struct depthwise depthwise_of(const struct convolution *convolution, int lanes, bool use_dot);

// Whether the tiled kernels can take it.
bool depthwise_tiles(const struct convolution *convolution);

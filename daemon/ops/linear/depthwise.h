// The parts of depthwise_conv2d that a fused kernel needs too.
#pragma once

#include "daemon/ops/linear/convolution.h"
#include "kernels/abi/depthwise.h"

bool depthwise_read(struct convolution *convolution, const struct node *node,
                    struct status *status);

// With a dot product the input is made signed, and otherwise unsigned.
struct depthwise depthwise_of(const struct convolution *convolution, int lanes, bool use_dot);

// Whether the tiled kernels can take it.
bool depthwise_tiles(const struct convolution *convolution);

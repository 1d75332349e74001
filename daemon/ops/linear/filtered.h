// A depthwise convolution of floats and the pointwise one that reads it, as one node. Only a pass
// makes one.
#pragma once

#include "daemon/ops/linear/convolution.h"

// The job of the family "filtered". These nodes are no longer in the graph.
struct filtered {
    const struct node *depthwise, *pointwise;
};

// Its parameters are a struct filtered, and its inputs all that those two read.
extern const struct op op_filtered;

// False unless both are NHWC, and the second is 1x1 in one group.
bool filtered_read(const struct filtered *job, struct convolution *depthwise,
                   struct convolution *pointwise);

// One launch for a depthwise_conv2d, the pointwise conv2d that reads it, and perhaps the next one.
#pragma once

#include "daemon/ops/op.h"

extern const struct variant variant_separable;

// Whether the device can do that, and it pays. `second` may be NULL.
bool separable_fits(const struct node *depthwise, const struct node *pointwise,
                    const struct node *second, const struct plan *plan);

// Stands in for the pointwise node's operator, once its `source` and `follower` are set.
extern const struct op op_separable;

// One launch for a conv2d and the depthwise_conv2d that reads it.
#pragma once

#include "daemon/ops/op.h"

// Whether the device can do that, and it pays.
bool conv_depthwise_fits(const struct node *conv, const struct node *depthwise,
                         const struct plan *plan);

// Stands in for the depthwise node's operator, once its `source` is set.
extern const struct op op_conv_depthwise;

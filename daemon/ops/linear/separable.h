// One launch for a chain of blocks. A block is a depthwise_conv2d, the pointwise conv2d that reads
// it, and perhaps the next one; the pointwise node stands for it.
#pragma once

#include "daemon/ops/op.h"

extern const struct variant variant_separable;

// Whether the device can do that, and it pays. `second` may be NULL.
bool separable_fits(const struct node *depthwise, const struct node *pointwise,
                    const struct node *second, const struct plan *plan);

// What a block's pointwise layer stores, after any add, and that add's other operand or NULL.
const struct tensor *separable_output(const struct node *block);
const struct tensor *separable_residual(const struct node *block);

// Whether one program can run both, and the chain has room.
bool separable_may_follow(const struct node *block, const struct node *previous);

// Stands in for the pointwise node's operator, once its `source` and `follower` are set.
extern const struct op op_separable;

// The rules that every tensor follows, whatever its operator.
#pragma once

#include "daemon/ops/op.h"

// Fills in all but the name. The shape is the one claimed, if any.
bool tensor_read(struct tensor *tensor, const Armcld__V1__Tensor *message, struct status *status);

// The rules that need the final shape.
bool tensor_check_size(const struct tensor *tensor, const struct graph_limits *limits,
                       struct status *status);

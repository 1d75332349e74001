// For operators that take an element-wise function into their own kernels.
#pragma once

#include "daemon/ops/tensor/common.h"

// The numbers that a kernel needs, for a checked 8-bit add, sub, mul or prelu.
struct binary_quantization binary_quantization_of(const struct node *node);

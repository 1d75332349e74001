// For operators that take an element-wise function into their own kernels.
#pragma once

#include "daemon/ops/tensor/common.h"

// The numbers that a kernel needs, for a checked 8-bit add.
struct binary_quantization add_quantization(const struct tensor *a, const struct tensor *b,
                                            const struct tensor *sum,
                                            const Armcld__V1__ArithmeticParams *params);

// Of an 8-bit node whose function is one of binary.cl.
struct binary_quantization binary_quantization_of(const struct node *node);

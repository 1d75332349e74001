// For operators that take an element-wise function into their own kernels.
#pragma once

#include "daemon/ops/tensor/common.h"

// As in kernels/tensor/arguments.h.
enum binary_function { BINARY_ADD, BINARY_SUB, BINARY_MUL, BINARY_PRELU };

struct binary_quantization {
    int32_t function;
    struct byte_encoding a, b, output;
    struct fixed_point a_rescale, b_rescale, output_rescale;
    int32_t low, high;
};

// The numbers that a kernel needs, for a checked 8-bit add, sub, mul or prelu.
struct binary_quantization binary_quantization_of(const struct node *node);

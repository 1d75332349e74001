// An NHWC conv2d whose output stage goes on to add another tensor. Only a pass makes one.
#pragma once

#include "daemon/ops/linear/convolution.h"

struct conv2d_add {
    const Armcld__V1__ConvolutionParams *convolution;
    struct tensor result; // what the convolution rounds to, and never stores
    const Armcld__V1__ArithmeticParams *add;
    bool result_first; // among the add's operands
};

// Its ports are those of conv2d, and the input "addend".
extern const struct op op_conv2d_add;
enum { ADDEND_PLACE = 3 };

// Of a conv2d_add, or of any other convolution.
struct convolution_operands operands_with_residual(const struct node *node);

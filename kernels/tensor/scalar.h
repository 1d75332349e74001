// For the element-wise functions that go one element at a time: those that are rare or long, and
// all on plain integers. A function of fewer operands is given its first in place of the others.
#pragma once

#include "kernels/tensor/spans.h"
#include "kernels/tensor/storage.h"

#define COMPARISON_CASES(a, b)                                                                     \
    case FUNCTION_EQUAL:                                                                           \
        return a == b;                                                                             \
    case FUNCTION_NOT_EQUAL:                                                                       \
        return a != b;                                                                             \
    case FUNCTION_LESS:                                                                            \
        return a < b;                                                                              \
    case FUNCTION_LESS_EQUAL:                                                                      \
        return a <= b;                                                                             \
    case FUNCTION_GREATER:                                                                         \
        return a > b;                                                                              \
    case FUNCTION_GREATER_EQUAL:                                                                   \
        return a >= b

// Whether a division that truncates, and leaves `rest`, has rounded up.
#define ROUNDED_UP(rest, divisor) ((rest) != 0 && ((rest) < 0) != ((divisor) < 0))

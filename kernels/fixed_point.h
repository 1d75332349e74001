// Scaling by multiplier * 2^(exponent - 31), rounded twice as gemmlowp and TensorFlow Lite do.
// linear/requantize.h has a quicker form, for sums that are known to stay within 32 bits.
#pragma once

#include "kernels/abi/fixed_point.h"

// a * m / 2^31, ties up. Not both may be INT_MIN.
static inline int multiply_high(int a, int m)
{
    return (int)(((long)a * m + (1L << 30)) >> 31);
}

// x / 2^n for n from 0 to 31, ties away from zero.
static inline int shift_right_rounding(int x, int n)
{
    int mask = (int)((1U << n) - 1);
    return (x >> n) + ((x & mask) > (mask >> 1) + (x < 0));
}

// The left shift saturates. The exponent is at least -31. PoCL would not vectorize built-ins.
static inline int scale_fixed_point(int x, struct fixed_point scale)
{
    int left = scale.exponent < 0 ? 0 : scale.exponent > 31 ? 31 : scale.exponent;
    int most = INT_MAX >> left;
    x = x > most ? INT_MAX : x < ~most ? INT_MIN : x << left;
    return shift_right_rounding(multiply_high(x, scale.multiplier),
                                scale.exponent < 0 ? -scale.exponent : 0);
}

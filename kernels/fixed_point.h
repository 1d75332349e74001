// Scaling by multiplier * 2^(exponent - 31), rounded twice as gemmlowp and TensorFlow Lite do.
#pragma once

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

// The left shift saturates. The exponent is at least -31.
static inline int scale_fixed_point(int x, int multiplier, int exponent)
{
    if (exponent > 0)
        x = (int)clamp(x * (1L << min(exponent, 31)), (long)INT_MIN, (long)INT_MAX);
    return shift_right_rounding(multiply_high(x, multiplier), max(-exponent, 0));
}

// Fixed-point arithmetic on chunks.
#pragma once

#include "kernels/fixed_point.h"
#include "kernels/tensor/chunks.h"

#define RESCALED(i) scale_fixed_point(x.s##i, rescale)

INLINE int8 rescale_chunk(int8 x, struct fixed_point rescale)
{
#if X86
    // The same steps, which the compiler does not find in vectors.
    const int left = rescale.exponent < 0 ? 0 : SMALLER(rescale.exponent, 31),
              most = INT_MAX >> left;
    const int right = rescale.exponent < 0 ? -rescale.exponent : 0, mask = (int)((1U << right) - 1);
    if (left)
        x = x > most ? (int8)INT_MAX : x < ~most ? (int8)INT_MIN : x << left;
    x = multiply_high_pairs(x, rescale.multiplier, 0);
    return (x >> right) - ((x & mask) > (mask >> 1) - (x < 0));
#else
    return (int8)(EACH(RESCALED));
#endif
}

// Adds the zero point to a result of any size, and keeps it from `low` to `high`.
INLINE int8 finish_chunk(int8 x, int zero_point, int low, int high)
{
    int8 lowest = low - zero_point, highest = high - zero_point;
    return LARGER(SMALLER(x, highest), lowest) + zero_point;
}

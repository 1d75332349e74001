// scale_fixed_point for a chunk, in a form that a CPU keeps in vector registers.
#pragma once

#include "kernels/fixed_point.h"
#include "kernels/tensor/chunks.h"

#define MULTIPLY_HIGH(i) multiply_high(x.s##i, rescale.multiplier)

INLINE int8 rescale_chunk(int8 x, struct rescale rescale)
{
    if (rescale.exponent > 0) {
        int bits = min(rescale.exponent, 31);
        int most = INT_MAX >> bits;
        x = x > most ? (int8)INT_MAX : x < ~most ? (int8)INT_MIN : x << bits;
    }
#if X86
    x = CONVERT(int, (CONVERT(long, x) * (long)rescale.multiplier + (1L << 30)) >> 31);
#else
    x = (int8)(EACH(MULTIPLY_HIGH));
#endif
    int bits = max(-rescale.exponent, 0);
    int mask = (int)((1U << bits) - 1);
    // Sign bits stand in for comparisons, which Oclgrind 21.10 widens wrongly in vectors.
    int8 threshold = (mask >> 1) - (x >> 31);
    return (x >> bits) - ((threshold - (x & mask)) >> 31);
}

// Adds the zero point to a result of any size, and keeps it from `low` to `high`.
INLINE int8 finish_chunk(int8 x, int zero_point, int low, int high)
{
    int8 lowest = low - zero_point, highest = high - zero_point;
    return LARGER(SMALLER(x, highest), lowest) + zero_point;
}

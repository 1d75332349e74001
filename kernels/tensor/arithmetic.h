// Fixed-point arithmetic on chunks.
#pragma once

#include "kernels/fixed_point.h"
#include "kernels/tensor/chunks.h"

#define RESCALED(i) scale_fixed_point(x.s##i, rescale)

INLINE int8 rescale_chunk(int8 x, struct fixed_point rescale)
{
    return (int8)(EACH(RESCALED));
}

// Adds the zero point to a result of any size, and keeps it from `low` to `high`.
INLINE int8 finish_chunk(int8 x, int zero_point, int low, int high)
{
    int8 lowest = low - zero_point, highest = high - zero_point;
    return LARGER(SMALLER(x, highest), lowest) + zero_point;
}

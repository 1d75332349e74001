// The output stage for one sum, of any kind and any size.
#pragma once

#include "kernels/abi/stage.h"
#include "kernels/fixed_point.h"
#include "kernels/primitives.h"

// The product can need all 64 bits, so it is rounded as a magnitude.
INLINE long scale_integer(long value, int multiplier, int shift, bool floored)
{
    ulong magnitude = abs(value) * (ulong)abs(multiplier), unit = 1UL << shift;
    bool negative = (value < 0) != (multiplier < 0);
    magnitude += !floored ? unit / 2 : negative ? unit - 1 : 0;
    long scaled = (long)min(magnitude >> shift, 1UL << 32);
    return negative ? -scaled : scaled;
}

// Not inlined: a register tile would repeat it a hundred times.
static __attribute__((noinline)) int requantize_one(long sum, int multiplier, int shift, int kind,
                                                    int after, int low, int high)
{
    if (kind == STAGE_FIXED_POINT)
        sum = scale_fixed_point((int)clamp(sum, (long)INT_MIN, (long)INT_MAX),
                                (struct fixed_point){multiplier, -shift});
    else if (kind == STAGE_FLOAT_HALF_EVEN)
        sum = (int)rint(clamp((float)sum * as_float(multiplier), -0x1p30f, 0x1p30f));
    else if (kind != STAGE_NONE)
        sum = scale_integer(sum, multiplier, shift, kind == STAGE_SCALE_FLOOR);
    return (int)clamp(sum + after, (long)low, (long)high);
}

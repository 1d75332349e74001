// What may follow a float product in the same dispatch.
#pragma once

#include "kernels/linear/real.h"

#ifdef EPILOGUE
INLINE real_lanes with_epilogue(real_lanes sum, uint row, int column, const __global real *addend,
                                real_lanes slopes, struct real_epilogue epilogue)
{
    if (epilogue.addend_channels) {
        const int valid = epilogue.addend_channels - column;
        real_lanes other = 0;
        if (valid > 0)
            other = load_reals(addend + row * epilogue.addend_channels + column, valid);
#if !ALIGNED
#define LANE_NUMBER(i) i
        other = (int_lanes)(EACH_LANE(LANE_NUMBER)) < valid ? other : (real_lanes)0;
#endif
        sum = clamp_reals(sum + other, epilogue.low, epilogue.high);
    }
    return epilogue.has_slopes ? (sum >= 0.0F ? sum : sum * slopes) : sum;
}
#else
#define with_epilogue(sum, ...) (sum)
#endif

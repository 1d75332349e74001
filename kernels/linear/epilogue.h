// What may follow a float product in the same dispatch.
#pragma once

#include "kernels/linear/real.h"

#ifdef EPILOGUE
// `addends` points at the lanes' own.
INLINE real_lanes with_epilogue(real_lanes sum, int column, const __global real *addends,
                                real_lanes slopes, struct real_epilogue epilogue)
{
    if (epilogue.addend_channels) {
        const int valid = epilogue.addend_channels - column;
        real_lanes other = 0;
        if (valid > 0)
            other = load_reals(addends, valid);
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

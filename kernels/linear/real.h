// Vectors of F32 or, with HALF, F16 values. Sums are binary32 either way, so no extension is
// needed.
#pragma once

#include "kernels/abi/stage.h"
#include "kernels/linear/lanes.h"

typedef JOIN(float, LANES) real_lanes;

#if HALF
typedef half real;
#define LOAD_REAL(pointer, index) vload_half(index, pointer)
#define STORE_REAL(value, pointer, index) vstore_half_rte(value, index, pointer)
#else
typedef float real;
#define LOAD_REAL(pointer, index) (pointer)[index]
#define STORE_REAL(value, pointer, index) ((pointer)[index] = (value))
#endif

INLINE real_lanes load_reals(const __global real *from, int valid)
{
#if !HALF
    if (valid >= LANES)
        return LOAD_LANES(__global, float, from);
#endif
    float each[LANES];
    UNROLL
    for (int i = 0; i < LANES; i++)
        each[i] = LOAD_REAL(from, min(i, valid - 1));
    return LOAD_LANES(__private, float, each);
}

// Comparisons, unlike fmin and fmax, let a NaN through.
INLINE void finish_reals(__global real *to, int valid, real_lanes sum, struct real_range range)
{
    sum = sum < range.low ? (real_lanes)range.low : sum;
    sum = sum > range.high ? (real_lanes)range.high : sum;
#if !HALF
    if (valid >= LANES) {
        STORE_LANES(__global, float, sum, to);
        return;
    }
#endif
    float each[LANES];
    STORE_LANES(__private, float, sum, each);
    for (int i = 0; i < min(valid, LANES); i++)
        STORE_REAL(each[i], to, i);
}

// To binary32 [batch][column / LANES][1 + k][column % LANES], with the bias first.
__kernel void pack_reals(__global float *packed, const __global real *weights,
                         const __global real *bias, int depth, int columns, int depth_stride,
                         int column_stride, int batch_stride, int channel_step, int has_bias)
{
    int column = get_global_id(0), k = (int)get_global_id(1) - 1, batch = get_global_id(2);
    int vectors = (columns + LANES - 1) / LANES;
    if (column >= vectors * LANES || k >= depth)
        return;
    float value = 0;
    if (column < columns && k >= 0)
        value =
            LOAD_REAL(weights, batch * batch_stride + column * column_stride + k * depth_stride);
    else if (column < columns && has_bias)
        value = LOAD_REAL(bias, batch * channel_step + column);
    packed[((batch * vectors + column / LANES) * (depth + 1) + k + 1) * LANES + column % LANES] =
        value;
}

// Vectors of F32 or, with HALF, F16 values. Sums are binary32 either way, so no extension is
// needed. Only with HALF_MATH does a product keep its weights and sums in half.
#pragma once

#include "kernels/abi/stage.h"
#include "kernels/activations.h"
#include "kernels/linear/lanes.h"

typedef JOIN(float, LANES) real_lanes;

#if HALF
typedef half real;
#define LOAD_REAL(pointer, index) LOAD_HALF((pointer) + (index))
#define LOAD_ALIGNED_REALS(count, pointer) JOIN(vloada_half, count)(0, pointer)
#define STORE_REAL(value, pointer, index) STORE_HALF(value, (pointer) + (index))
#else
typedef float real;
#define LOAD_REAL(pointer, index) (pointer)[index]
#define LOAD_ALIGNED_REALS(count, pointer) (*(const __global JOIN(float, count) *)(pointer))
#define STORE_REAL(value, pointer, index) ((pointer)[index] = (value))
#endif

#ifdef HALF_MATH
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef half4 sum_lanes;
#define WIDEN(sum) ((real_lanes)((float)(sum).x, (float)(sum).y, (float)(sum).z, (float)(sum).w))
#define STORE_PACKED(value, pointer, index) STORE_REAL(value, (__global half *)pointer, index)
#else
typedef real_lanes sum_lanes;
#define WIDEN(sum) (sum)
#define STORE_PACKED(value, pointer, index) ((pointer)[index] = (value))
#endif

// Comparisons, unlike fmin and fmax, let a NaN through.
INLINE real_lanes clamp_reals(real_lanes sum, float low, float high)
{
    sum = sum < low ? (real_lanes)low : sum;
    return sum > high ? (real_lanes)high : sum;
}

INLINE real_lanes finish_reals(real_lanes sum, struct real_stage stage)
{
    sum = clamp_reals(sum, stage.low, stage.high);
#if defined(LEAKY_RELU)
    return LEAKY_RELU_OF(sum, stage.alpha);
#elif defined(ACTIVATION)
    return JOIN(ACTIVATION, _OF)(real_lanes, sum);
#else
    return sum;
#endif
}

#if LANES == 16
INLINE ushort first_lanes(int valid)
{
    return (ushort)((1 << min(valid, LANES)) - 1);
}

INLINE real_lanes load_reals(const __global real *from, int valid)
{
    return __builtin_ia32_loadups512_mask((const float *)(size_t)from, (real_lanes)0,
                                          first_lanes(valid));
}

INLINE void store_reals(__global real *to, int valid, real_lanes sum)
{
    __builtin_ia32_storeups512_mask((float *)(size_t)to, sum, first_lanes(valid));
}
#else
INLINE real_lanes load_reals(const __global real *from, int valid)
{
#if ALIGNED
    return LOAD_ALIGNED_REALS(LANES, from);
#elif !HALF
    if (valid >= LANES)
        return LOAD_LANES(__global, float, from);
#elif CLANG_VECTORS
#define HALF_LANE(i) LOAD_REAL(from, i)
    if (valid >= LANES)
        return (real_lanes)(EACH_LANE(HALF_LANE));
#endif
#define LANE_OR_LAST(i) LOAD_REAL(from, min(i, valid - 1))
    return (real_lanes)(EACH_LANE(LANE_OR_LAST));
}

INLINE void store_reals(__global real *to, int valid, real_lanes sum)
{
#if ALIGNED && !HALF
    *(__global real_lanes *)to = sum;
    return;
#elif ALIGNED
    JOIN(JOIN(vstorea_half, LANES), _rte)(sum, 0, to);
    return;
#elif !HALF
    if (valid >= LANES) {
        STORE_LANES(__global, float, sum, to);
        return;
    }
#elif CLANG_VECTORS
#define STORE_HALF_LANE(i) STORE_REAL(sum.s##i, to, i)
    if (valid >= LANES) {
        EACH_LANE(STORE_HALF_LANE);
        return;
    }
#endif
#define STORE_LANE(i) (i < valid ? (void)STORE_REAL(sum.s##i, to, i) : (void)0)
    EACH_LANE(STORE_LANE);
}
#endif

// To [batch][column / panel][1 + k][column % panel], with the bias first.
__kernel void pack_reals(__global float *packed, const __global real *weights,
                         const __global real *bias, int depth, int columns, int depth_stride,
                         int column_stride, int batch_stride, int channel_step, int has_bias,
                         int panel, int start)
{
    int column = get_global_id(0), k = (int)get_global_id(1) - 1, batch = get_global_id(2);
    int panels = (columns + panel - 1) / panel;
    if (column >= panels * panel || k >= depth)
        return;
    float value = 0;
    if (column < columns && k >= 0)
        value =
            LOAD_REAL(weights, batch * batch_stride + column * column_stride + k * depth_stride);
    else if (column < columns && has_bias)
        value = LOAD_REAL(bias, batch * channel_step + column);
    STORE_PACKED(value, packed,
                 start + ((batch * panels + column / panel) * (depth + 1) + k + 1) * panel +
                     column % panel);
}

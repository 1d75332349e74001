// The output stage of every integer convolution and product: accumulators in, stored values out.
#pragma once

#include "kernels/fixed_point.h"
#include "kernels/linear/lanes.h"

// As in daemon/ops/linear/stage.h.
enum {
    STAGE_NONE,
    STAGE_FIXED_POINT,
    STAGE_FLOAT_HALF_EVEN,
    STAGE_SCALE_NEAREST,
    STAGE_SCALE_FLOOR
};
struct stage {
    int kind;
    int element_bytes;
    int before, after; // added before and after scaling
    int low, high;
    int plane; // entries in each plane of the channel table
};

// The table has four planes of int, each padded to whole vectors.
struct channels {
    int_lanes start; // of the accumulator: the zero points' share and, with NARROW, the bias
    int_lanes multiplier;
    int_lanes shift; // to the right
    int_lanes bias;
};

INLINE struct channels load_channels(const __global int *table, int channel, struct stage stage)
{
    struct channels channels;
    channels.start = *(const __global int_lanes *)(table + channel);
    channels.multiplier = *(const __global int_lanes *)(table + stage.plane + channel);
    channels.shift = *(const __global int_lanes *)(table + 2 * stage.plane + channel);
    channels.bias = *(const __global int_lanes *)(table + 3 * stage.plane + channel);
    return channels;
}

#if NARROW
// The usual case: fixed point to 8 bits, where the host has proved that 32 bits hold every step.

INLINE int4 multiply_high4(int4 a, int4 m)
{
    return (int4)(multiply_high(a.x, m.x), multiply_high(a.y, m.y), multiply_high(a.z, m.z),
                  multiply_high(a.w, m.w));
}

INLINE int_lanes multiply_high_lanes(int_lanes a, int_lanes m)
{
#if X86
    long4 even = multiply_even(a, m) + (1L << 30);
    long4 odd = multiply_even(a.s11335577, m.s11335577) + (1L << 30);
    return __builtin_shufflevector(as_int8(as_ulong4(even) >> 31), as_int8(odd + odd), 0, 9, 2, 11,
                                   4, 13, 6, 15);
#elif LANES == 8
    return (int8)(multiply_high4(a.lo, m.lo), multiply_high4(a.hi, m.hi));
#else
    return multiply_high4(a, m);
#endif
}

INLINE void finish(__global uchar *output, int index, int valid, int_lanes sum,
                   struct channels channels, struct stage stage)
{
    int_lanes shift = channels.shift, negative = sum >> 31;
#if LARGE_MULTIPLIERS
    sum <<= -shift & (shift < 0);
    negative &= shift > 0;
    shift &= shift > 0;
#endif
    // Ties go away from zero. The sum's sign serves for the product's: they differ only at 0.
    int_lanes tie = JOIN(as_int, LANES)((JOIN(uint, LANES))1 << JOIN(as_uint, LANES)(shift) >> 1);
    int_lanes value = (multiply_high_lanes(sum, channels.multiplier) + tie + negative) >> shift;
    store_bytes(clamp_lanes(value + stage.after, stage.low, stage.high), output + index, valid);
}

#else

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
static __attribute__((noinline)) long scale_wide(long sum, int multiplier, int shift, int kind)
{
    if (kind == STAGE_FIXED_POINT)
        return scale_fixed_point((int)clamp(sum, (long)INT_MIN, (long)INT_MAX), multiplier, -shift);
    if (kind == STAGE_FLOAT_HALF_EVEN)
        return (int)rint(clamp((float)sum * as_float(multiplier), -0x1p30f, 0x1p30f));
    return scale_integer(sum, multiplier, shift, kind == STAGE_SCALE_FLOOR);
}

INLINE void finish(__global uchar *output, int index, int valid, int_lanes sum,
                   struct channels channels, struct stage stage)
{
    int sums[LANES], biases[LANES], multipliers[LANES], shifts[LANES];
    STORE_LANES(__private, int, sum, sums);
    STORE_LANES(__private, int, channels.bias, biases);
    STORE_LANES(__private, int, channels.multiplier, multipliers);
    STORE_LANES(__private, int, channels.shift, shifts);
#pragma unroll 1
    for (int i = 0; i < min(valid, LANES); i++) {
        long value = (long)sums[i] + biases[i] + stage.before;
        if (stage.kind != STAGE_NONE)
            value = scale_wide(value, multipliers[i], shifts[i], stage.kind) + stage.after;
        int stored = (int)clamp(value, (long)stage.low, (long)stage.high);
        if (stage.element_bytes == 4)
            ((__global int *)output)[index + i] = stored;
        else if (stage.element_bytes == 2)
            ((__global short *)output)[index + i] = (short)stored;
        else
            output[index + i] = (uchar)stored;
    }
}

#endif

// The output stage of every integer convolution and product: accumulators in, stored values out.
#pragma once

#include "kernels/abi/stage.h"
#include "kernels/fixed_point.h"
#include "kernels/linear/lanes.h"

#ifndef MAPS_SUM
#define MAPS_SUM 0
#endif
#ifndef RECTIFIED
#define RECTIFIED 0
#endif

// The table has four planes of int, each padded to whole vectors.
struct channels {
    SPARE_MEMBER;
    int_lanes start; // of the accumulator: the zero points' share and, with NARROW, the bias
    int_lanes multiplier;
    int_lanes shift; // to the right
    int_lanes bias;
#ifdef MAPPED
    const __global int *table;
#endif
#if MOBILE && NARROW
    int_lanes twice_high, low, shift_but_one; // worked out once: Mesa moves nothing out of a loop
#endif
};

INLINE struct channels channels_of(int_lanes start, int_lanes multiplier, int_lanes shift,
                                   int_lanes bias)
{
    struct channels channels;
    channels.start = start;
    channels.multiplier = multiplier;
    channels.shift = shift;
    channels.bias = bias;
#if MOBILE && NARROW
    channels.twice_high = as_int4(as_uint4(channels.multiplier) >> 16 << 1);
    channels.low = channels.multiplier & 0xffff;
    channels.shift_but_one = channels.shift - 1;
#endif
    return channels;
}

INLINE struct channels with_map(struct channels channels, const __global int *table,
                                struct stage stage)
{
#ifdef MAPPED
    channels.table = table;
#endif
    return channels;
}

INLINE struct channels load_channels(const __global int *table, uint channel, struct stage stage)
{
#if X86
#define PLANE(n) LOAD_LANES(__global, int, table + n * stage.plane + channel)
#else
#define PLANE(n) AT(const int_lanes, table, 4 * (n * stage.plane + channel))
#endif
    return with_map(channels_of(PLANE(0), PLANE(1), PLANE(2), PLANE(3)), table, stage);
}

#if !X86
// (a * m + (plus << 31) + 2^30) >> bits, which must fit in 32 bits.
INLINE int4 multiply_high4(int4 a, int4 m, int4 plus, int bits)
{
    long4 c = (convert_long4(plus) << 31) + (1 << 30);
    return (int4)((int)(multiply_add_wide(a.x, m.x, c.x) >> bits),
                  (int)(multiply_add_wide(a.y, m.y, c.y) >> bits),
                  (int)(multiply_add_wide(a.z, m.z, c.z) >> bits),
                  (int)(multiply_add_wide(a.w, m.w, c.w) >> bits));
}

INLINE int_lanes multiply_high_by(int_lanes a, int_lanes m, int_lanes plus, int bits)
{
#if LANES == 8
    return (int8)(multiply_high4(a.lo, m.lo, plus.lo, bits),
                  multiply_high4(a.hi, m.hi, plus.hi, bits));
#else
    return multiply_high4(a, m, plus, bits);
#endif
}
#endif

#if MOBILE
// A Mali averages two numbers in one instruction.
#if MALI
#define HALF_OF_SUM(a, b) hadd(a, b)
#define ROUNDED_HALF_OF_SUM(a, b) rhadd(a, b)
#else
#define HALF_OF_SUM(a, b) (((a) + (b)) >> 1)
#define ROUNDED_HALF_OF_SUM(a, b) (((a) + ((b) + 1)) >> 1)
#endif

// multiply_high(a, m) from the halves of an m that is not negative: a phone has no wide product.
INLINE int4 multiply_halves(int4 a, int4 twice_high, int4 low)
{
    int4 a_high = a >> 16;
    uint4 a_low = as_uint4(a) & 0xffff;
    int4 by_low = mad24(a_high, low, as_int4(mul24(a_low, as_uint4(low)) >> 16));
    int4 by_high = as_int4(HALF_OF_SUM(mul24(a_low, as_uint4(twice_high)), (uint4)(1 << 15)));
    return mad24(a_high, twice_high, hadd(by_low, by_high) >> 14);
}
#endif

// multiply_high(a, m) + plus
INLINE int_lanes multiply_high_lanes(int_lanes a, int_lanes m, int_lanes plus)
{
#if X86
    return multiply_high_pairs(a, m, plus);
#elif NEON
    return multiply_high_rounding(a, m) + plus;
#elif MOBILE
    return multiply_halves(a, m >> 16 << 1, m & 0xffff) + plus;
#else
    return multiply_high_by(a, m, plus, 31);
#endif
}

INLINE int_lanes half_of_unit(int_lanes shift)
{
    return JOIN(as_int, LANES)((JOIN(uint, LANES))1 << JOIN(as_uint, LANES)(shift) >> 1);
}

// scale_fixed_point where no step leaves 32 bits. Without `any_shift`, every shift is at least 1.
INLINE int_lanes scale_lanes(int_lanes value, int_lanes multiplier, int_lanes shift, bool any_shift)
{
    int_lanes negative = value >> 31;
    if (any_shift) {
        value <<= -shift & (shift < 0);
        negative &= shift > 0;
        shift &= shift > 0;
    }
    // Ties go away from zero. The value's sign serves for the product's: they differ only at 0.
    return (multiply_high_lanes(value, multiplier, half_of_unit(shift)) + negative) >> shift;
}

#if NARROW && defined(FLOAT_STAGE)

// The clamp comes between the product and the rounding, so the two cannot contract.
INLINE int_lanes scale_and_clamp(int_lanes sum, struct channels channels, struct stage stage)
{
    typedef JOIN(float, LANES) float_lanes;
    float_lanes steps = CONVERT_LANES(float, sum) * JOIN(as_float, LANES)(channels.multiplier);
    float_lanes low = (float)(stage.low - stage.after), high = (float)(stage.high - stage.after);
    steps = steps < low ? low : steps;
    steps = steps > high ? high : steps;
    return JOIN(as_int, LANES)(steps + WHOLE_FLOATS) + (stage.after - as_int(WHOLE_FLOATS));
}

#elif NARROW

// The usual case: fixed point to 8 bits, where the host has proved that 32 bits hold every step.
INLINE int_lanes scale_and_clamp(int_lanes sum, struct channels channels, struct stage stage)
{
#if MOBILE && !LARGE_MULTIPLIERS
    // The last bit is shifted out by an average that rounds, which adds the zero point too.
    int4 scaled =
        multiply_halves(sum, channels.twice_high, channels.low) + (RECTIFIED ? (int4)0 : sum >> 31);
    return clamp_lanes(
        ROUNDED_HALF_OF_SUM(scaled >> channels.shift_but_one, (int4)(2 * stage.after)), stage.low,
        stage.high);
#else
#if RECTIFIED
    // What is below zero will be clamped, however its ties go. That leaves a high word to shift.
    int_lanes value =
        multiply_high_by(sum, channels.multiplier, half_of_unit(channels.shift), 32) >>
        (channels.shift - 1);
#else
    int_lanes value = scale_lanes(sum, channels.multiplier, channels.shift, LARGE_MULTIPLIERS);
#endif
#if SATURATE_U8 || SATURATE_S8
    return value + stage.after; // low_bytes clamps it
#else
    return clamp_lanes(value + stage.after, stage.low, stage.high);
#endif
#endif
}

#else

#include "kernels/linear/requantize_one.h"

INLINE int_lanes scale_and_clamp(int_lanes sum, struct channels c, struct stage stage)
{
#define LANE(i)                                                                                    \
    requantize_one((long)LANE_OF(sum, i) + LANE_OF(c.bias, i) + stage.before,                      \
                   LANE_OF(c.multiplier, i), LANE_OF(c.shift, i), stage.kind, stage.after,         \
                   stage.low, stage.high)
    return (int_lanes)(EACH_LANE(LANE));
}

#endif

INLINE int_lanes look_up_lanes(int_lanes value, const __global int *table, struct stage stage)
{
    value = value + value + (16 * stage.plane - 2 * MAP_LEAST);
#define MAP_LANE(i) AT(const short, table, LANE_OF(value, i))
    return (int_lanes)(EACH_LANE(MAP_LANE));
}

INLINE int_lanes mapped(int_lanes value, struct channels channels, struct stage stage)
{
#ifdef MAPPED
    value = look_up_lanes(value, channels.table, stage);
#endif
    return value;
}

// With MAPS_SUM the table comes later, after the add.
INLINE int_lanes requantize(int_lanes sum, struct channels channels, struct stage stage)
{
    const int_lanes value = scale_and_clamp(sum, channels, stage);
    return MAPS_SUM ? value : mapped(value, channels, stage);
}

// As unsigned values. With SHORT_ADDEND, `valid` must count to the end of the row.
INLINE int_lanes load_addends(const __global uchar *residual, int valid, struct stage stage)
{
#ifdef SHORT_ADDEND
    valid -= stage.missing_addends;
    if (valid <= 0)
        return stage.missing_value;
#endif
    const int_lanes addends = CONVERT_LANES(int, load_bytes(residual, valid)) ^ stage.residual_flip;
#if defined(SHORT_ADDEND) && !ALIGNED
#define LANE_NUMBER(i) i
    return (int_lanes)(EACH_LANE(LANE_NUMBER)) < valid ? addends : (int_lanes)stage.missing_value;
#else
    return addends;
#endif
}

#ifdef EVEN_ADD
#if PTX
#define FUSED_MULTIPLY_ADD fma
#else
#define FUSED_MULTIPLY_ADD __builtin_fmaf
#endif

// As binary_even in kernels/tensor/even.cl, on a device that multiplies and adds with one rounding.
INLINE int_lanes add_residual(int_lanes value, const __global uchar *residual, int valid,
                              struct stage stage)
{
    typedef JOIN(float, LANES) float_lanes;
    const int_lanes other = load_addends(residual, valid, stage) - stage.residual_flip;
    const float_lanes a = CONVERT_LANES(float, stage.own.shift ? value : other),
                      b = CONVERT_LANES(float, stage.own.shift ? other : value);
#define EVEN_SUM(i)                                                                                \
    FUSED_MULTIPLY_ADD(LANE_OF(a, i), as_float(stage.own.multiplier),                              \
                       FUSED_MULTIPLY_ADD(LANE_OF(b, i), as_float(stage.residual.multiplier),      \
                                          as_float(stage.total.multiplier)))
    float_lanes total = (float_lanes)(EACH_LANE(EVEN_SUM));
    const float_lanes low = (float)stage.total_low, high = (float)stage.total_high;
    total = total < low ? low : total;
    total = total > high ? high : total;
    return JOIN(as_int, LANES)(total + WHOLE_FLOATS) - as_int(WHOLE_FLOATS);
}
#else
// Both addends are brought to one scale, with 20 bits to spare, as the operator `add` does.
INLINE int_lanes widen_addend(int_lanes value, struct addend addend)
{
    return scale_lanes((value - addend.zero_point) * (1 << 20), (int_lanes)addend.multiplier,
                       (int_lanes)addend.shift, true);
}

INLINE int_lanes add_residual(int_lanes value, const __global uchar *residual, int valid,
                              struct stage stage)
{
    int_lanes other = load_addends(residual, valid, stage);
    value = widen_addend(value, stage.own) + widen_addend(other, stage.residual);
    value =
        scale_lanes(value, (int_lanes)stage.total.multiplier, (int_lanes)stage.total.shift, true);
    return clamp_lanes(value + stage.total.zero_point, stage.total_low, stage.total_high);
}
#endif

// Here and below, `residual` points at the lanes' own addends.
INLINE int_lanes with_residual(int_lanes value, const __global uchar *residual, int valid,
                               struct channels channels, struct stage stage)
{
#if RESIDUAL
    value = add_residual(value, residual, valid, stage);
#endif
    return MAPS_SUM ? mapped(value, channels, stage) : value;
}

INLINE int_lanes result_of(const __global uchar *residual, int valid, int_lanes sum,
                           struct channels channels, struct stage stage)
{
    return with_residual(requantize(sum, channels, stage), residual, valid, channels, stage);
}

INLINE void finish_requantized(__global uchar *output, const __global uchar *residual, int index,
                               int valid, int_lanes value, struct channels channels,
                               struct stage stage)
{
    value = with_residual(value, residual, valid, channels, stage);
    if (NARROW || stage.element_bytes == 1) {
        store_bytes(value, output + (uint)index, valid);
        return;
    }
#define STORE_WIDE(i)                                                                              \
    (i >= valid ? (void)0                                                                          \
     : stage.element_bytes == 4                                                                    \
         ? (void)(((__global int *)output)[index + i] = LANE_OF(value, i))                         \
         : (void)(((__global short *)output)[index + i] = (short)LANE_OF(value, i)))
    EACH_LANE(STORE_WIDE);
}

INLINE void finish(__global uchar *output, const __global uchar *residual, int index, int valid,
                   int_lanes sum, struct channels channels, struct stage stage)
{
    finish_requantized(output, residual, index, valid, requantize(sum, channels, stage), channels,
                       stage);
}

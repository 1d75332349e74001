// The output stage on AVX-512, for many pixels of the same sixteen channels. Four pixels' bytes
// fill one register, and are clamped and looked up together.
#pragma once

#include "kernels/linear/requantize.h"
#include "kernels/x86/byte_table.h"

// Where each pixel's sums, addends and outputs lie. The sums must be readable up to a multiple of
// four.
struct pixels {
    const int16 *sums;
    const __global uchar *addends;
    __global uchar *output;
    size_t sum_step, addend_step, output_step;
    int count, valid;
};

INLINE struct byte_table table_of(const __global int *table, struct stage stage)
{
    struct byte_table bytes;
#if NARROW && defined(MAPPED)
    const __global short32 *entries = &AT(const short32, table, 16 * stage.plane - 2 * MAP_LEAST);
    UNROLL
    for (int i = 0; i < 4; i++)
        bytes.quarters[i] = AS(short32, low_bytes_of_shorts(entries[2 * i], entries[2 * i + 1]));
#endif
    return bytes;
}

#if NARROW

// scale_and_clamp, but perhaps not clamped.
INLINE int16 scaled(int16 sum, struct channels channels, struct stage stage)
{
#ifdef FLOAT_STAGE
    return scale_and_clamp(sum, channels, stage);
#else
    const int16 multiplier = channels.multiplier, shift = channels.shift;
    // What is below zero will be clamped, however its ties go. That leaves a high word to shift.
    if (LARGE_MULTIPLIERS ? false : stage.low >= stage.after)
        return (high_words(sum, multiplier, half_of_unit(shift)) >> (shift - 1)) + stage.after;
    return scale_lanes(sum, multiplier, shift, LARGE_MULTIPLIERS) + stage.after;
#endif
}

INLINE int16 mapped_bytes(int16 bytes, const struct byte_table *table)
{
#ifdef MAPPED
    return look_up_bytes(table, bytes);
#else
    return bytes;
#endif
}

INLINE int16 finish_four(struct pixels pixels, int first, struct channels channels,
                         const struct byte_table *table, struct stage stage)
{
    int16 values[4];
    UNROLL
    for (int i = 0; i < 4; i++)
        values[i] = scaled(pixels.sums[(first + i) * pixels.sum_step], channels, stage);
    int16 bytes = clamp_to_bytes(values, stage.low, stage.high);
#if RESIDUAL
    const int flip = stage.residual_flip;
    bytes = (MAPS_SUM ? bytes : mapped_bytes(bytes, table)) ^ (int)(flip * 0x01010101U);
    UNROLL
    for (int i = 0; i < 4; i++)
        values[i] =
            add_residual(CONVERT_LANES(int, quarter_of(bytes, i)) - flip,
                         pixels.addends + min(first + i, pixels.count - 1) * pixels.addend_step,
                         pixels.valid, stage);
    bytes = clamp_to_bytes(values, stage.total_low, stage.total_high);
    return MAPS_SUM ? mapped_bytes(bytes, table) : bytes;
#else
    return mapped_bytes(bytes, table);
#endif
}

INLINE void finish_pixels(struct pixels pixels, struct channels channels,
                          const struct byte_table *table, struct stage stage)
{
    const ushort lanes = (1 << min(pixels.valid, 16)) - 1;
#pragma clang loop unroll(disable)
    for (int first = 0; first < pixels.count; first += 4) {
        const int16 bytes = finish_four(pixels, first, channels, table, stage);
        __global uchar *to = pixels.output + first * pixels.output_step;
        if (pixels.valid >= 16 && first + 4 <= pixels.count) {
            UNROLL
            for (int i = 0; i < 4; i++)
                STORE_VECTOR(__global, uchar16, quarter_of(bytes, i), to + i * pixels.output_step);
            continue;
        }
        UNROLL
        for (int i = 0; i < 4; i++)
            if (first + i < pixels.count)
                __builtin_ia32_storedquqi128_mask((void *)(size_t)(to + i * pixels.output_step),
                                                  as_char16(quarter_of(bytes, i)), lanes);
    }
}

#else

INLINE void finish_pixels(struct pixels pixels, struct channels channels,
                          const struct byte_table *table, struct stage stage)
{
#pragma clang loop unroll(disable)
    for (int i = 0; i < pixels.count; i++)
        finish(pixels.output, pixels.addends + i * pixels.addend_step, i * pixels.output_step,
               pixels.valid, pixels.sums[i * pixels.sum_step], channels, stage);
}

#endif

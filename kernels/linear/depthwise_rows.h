// One row of a SIZE by SIZE depthwise kernel, applied to COLUMNS outputs that are STRIDE apart.
#pragma once

#include "kernels/linear/depthwise.h"

#define PIXELS ((COLUMNS - 1) * STRIDE + SIZE)

#if USE_DOT
// A word holds one channel of four neighbouring pixels, so four taps are one dot product.
#define GROUPS ((SIZE + 3) / 4)

typedef uint pixel;
struct filter_row {
    uint4 taps[GROUPS];
};
struct input_row {
    uint4 taps[COLUMNS][GROUPS];
    int4 zero_point_share[COLUMNS];
};

INLINE pixel load_pixel(const __global element *from, bool inside, int valid, struct depthwise d)
{

#if PTX && !ALIGNED
    return load_unaligned(from, inside ? valid : 0, d.fill);
#else
    return inside ? as_uint(load_bytes(from, valid)) : d.fill;
#endif
}

// The words from `first` on, by channel. Those from `count` on are 0.
INLINE uint4 by_channel(const uint *words, int first, int count)
{
    uint some[4];
    UNROLL
    for (int i = 0; i < 4; i++)
        some[i] = first + i < count ? words[first + i] : 0;
    return transpose_bytes((uint4)(some[0], some[1], some[2], some[3]));
}

INLINE struct filter_row load_filter_row(const __global packed_weights *weights, struct depthwise d)
{
    uint words[SIZE];
    UNROLL
    for (int i = 0; i < SIZE; i++)
        words[i] = ((const __global uint *)weights)[i];
    struct filter_row row;
    UNROLL
    for (int g = 0; g < GROUPS; g++)
        row.taps[g] = by_channel(words, 4 * g, SIZE);
    return row;
}

INLINE int4 zero_point_share(const uint4 taps[GROUPS], struct depthwise d)
{
    int4 sum = 0;
    UNROLL
    for (int g = 0; g < GROUPS; g++) {
        uint ones = SIZE - 4 * g >= 4 ? 0x01010101 : 0x01010101 >> 8 * (4 * g + 4 - SIZE);
        sum = dot4_lanes(taps[g], (uint4)ones, sum);
    }
    return WEIGHT_ZERO_POINT ? sum * d.weight_zero_point : (int4)0;
}

INLINE struct input_row input_row_of(const pixel *loaded, struct depthwise d)
{
    uint pixels[PIXELS];
    UNROLL
    for (int i = 0; i < PIXELS; i++)
        pixels[i] = loaded[i] ^ d.flip;
    struct input_row row;
    UNROLL
    for (int c = 0; c < COLUMNS; c++) {
        UNROLL
        for (int g = 0; g < GROUPS; g++) {
            uint4 a = by_channel(pixels, 4 * g, PIXELS), b = by_channel(pixels, 4 * g + 4, PIXELS);
            uint digits = 0x3210 + 0x1111 * c * STRIDE;
            row.taps[c][g] =
                c == 0 ? a
                       : (uint4)(pick_bytes(a.x, b.x, digits), pick_bytes(a.y, b.y, digits),
                                 pick_bytes(a.z, b.z, digits), pick_bytes(a.w, b.w, digits));
        }
        row.zero_point_share[c] = zero_point_share(row.taps[c], d);
    }
    return row;
}

INLINE values accumulate(values sum, const struct input_row *row, const struct filter_row *filter,
                         int column)
{
    sum -= row->zero_point_share[column];
    UNROLL
    for (int g = 0; g < GROUPS; g++)
        sum = dot4_lanes(row->taps[column][g], filter->taps[g], sum);
    return sum;
}

#else

typedef values pixel;
struct filter_row {
    values taps[SIZE];
};
struct input_row {
    values pixels[PIXELS];
};

INLINE pixel load_pixel(const __global element *from, bool inside, int valid, struct depthwise d)
{
    return inside ? load_input(from, valid, d) : padding(d);
}

INLINE struct filter_row load_filter_row(const __global packed_weights *weights, struct depthwise d)
{
    struct filter_row row;
    UNROLL
    for (int i = 0; i < SIZE; i++)
        row.taps[i] = unpack_weights(weights[i], d);
    return row;
}

INLINE struct input_row input_row_of(const pixel *pixels, struct depthwise d)
{
    struct input_row row;
    UNROLL
    for (int i = 0; i < PIXELS; i++)
        row.pixels[i] = pixels[i];
    return row;
}

INLINE values accumulate(values sum, const struct input_row *row, const struct filter_row *filter,
                         int column)
{
    UNROLL
    for (int i = 0; i < SIZE; i++)
        sum += multiply(row->pixels[column * STRIDE + i], filter->taps[i]);
    return sum;
}

#endif

#define PENDING ((SIZE + STRIDE - 1) / STRIDE)

// Going down an image, each input row is loaded once and added to every output row that it touches.
struct strip {
    struct filter_row filter[SIZE];
    values sums[PENDING][COLUMNS]; // of unfinished output rows, the oldest first
};

// The input row is row `position` of the oldest output's window.
INLINE void strip_add(struct strip *strip, const struct input_row *row, int position, values start)
{
    UNROLL
    for (int i = 0; i < PENDING * COLUMNS; i++) {
        int tap = position - i / COLUMNS * STRIDE;
        values *sum = &strip->sums[i / COLUMNS][i % COLUMNS];
        if (tap >= 0)
            *sum = accumulate(tap ? *sum : start, row, &strip->filter[tap], i % COLUMNS);
    }
}

// Removes a column's oldest sums.
INLINE values strip_take(struct strip *strip, int column)
{
    values oldest = strip->sums[0][column];
    UNROLL
    for (int i = 1; i < PENDING; i++)
        strip->sums[i - 1][column] = strip->sums[i][column];
    return oldest;
}

// The left operand of a matrix product. With GATHER its rows are the patches of an NHWC image,
// read in place; k then runs over kernel rows, kernel columns and channels.
#pragma once

#include "kernels/abi/product.h"
#include "kernels/primitives.h"

// Where a row starts. The offset of a place in the padding may wrap.
struct place {
    SPARE_MEMBER;
    uint offset;
    int y, x;
};

struct tap {
    SPARE_MEMBER;
    int k, channel, column, row;
};

// A row past the last one reads the last.
INLINE struct place row_at(struct product p, int batch, int row)
{
    struct place place = {.offset = p.a_start + batch * p.a_batch_stride};
    uint pixel = min(row, p.rows - 1);
#if GATHER
    uint line = pixel / p.output_width, image = line / p.output_height;
    place.x = (pixel - line * p.output_width) * p.stride_x - p.left;
    place.y = (line - image * p.output_height) * p.stride_y - p.top;
    pixel = (image * p.height + place.y) * p.width + place.x;
#endif
    place.offset += pixel * p.a_row_stride;
    return place;
}

INLINE int output_at(struct product p, int batch, int row, int column)
{
    return p.output_start + batch * p.output_batch_stride + row * p.output_row_stride + column;
}

// Of a tensor that is added to the output.
INLINE uint residual_at(struct product p, int batch, int row, int column)
{
    return p.residual_start + batch * p.output_batch_stride + row * p.residual_row_stride + column;
}

INLINE struct tap tap_at(struct product p, int k)
{
    struct tap tap = {.k = k, .channel = k};
#if GATHER
    uint position = (uint)k / p.channels;
    tap.channel = k - position * p.channels;
    tap.row = position / p.kernel_width;
    tap.column = position - tap.row * p.kernel_width;
#endif
    return tap;
}

// The step must not pass the end of a pixel's channels.
INLINE struct tap tap_after(struct product p, struct tap tap, int step)
{
    tap.k += step;
    tap.channel += step;
#if GATHER
    if (tap.channel == p.channels) {
        tap.channel = 0;
        if (++tap.column == p.kernel_width) {
            tap.column = 0;
            tap.row++;
        }
    }
#endif
    return tap;
}

INLINE uint tap_offset(struct product p, struct place row, struct tap tap)
{
#if GATHER
    uint pixels = (uint)tap.row * p.dilation_y * p.width + (uint)tap.column * p.dilation_x;
    return row.offset + (pixels * p.a_row_stride + tap.channel);
#else
    return row.offset + tap.k;
#endif
}

INLINE bool tap_exists(struct product p, struct place row, struct tap tap)
{
#if GATHER
    return (tap.k < p.depth) & (row.y + (uint)tap.row * p.dilation_y < (uint)p.height) &
           (row.x + (uint)tap.column * p.dilation_x < (uint)p.width);
#else
    return tap.k < p.depth;
#endif
}

#ifndef A_SPACE
#define A_SPACE __global
#endif

#if WORDS
// WORDS words from each of ROWS rows, in aligned loads of GRANULE bytes.
INLINE void load_rows(uint words[ROWS][WORDS], const A_SPACE uchar *a, struct product p,
                      const struct place rows[ROWS], int k)
{
    struct tap tap = tap_at(p, k);
    UNROLL
    for (int byte = 0; byte < 4 * WORDS; byte += GRANULE) {
        UNROLL
        for (int r = 0; r < ROWS; r++) {
            bool exists = tap_exists(p, rows[r], tap);
            const A_SPACE uchar *from = a + tap_offset(p, rows[r], tap);
            uint *to = &words[r][byte / 4];
#if GRANULE == 16
            uint4 value = exists ? *(const A_SPACE uint4 *)from : (uint4)p.fill;
            to[0] = value.x, to[1] = value.y, to[2] = value.z, to[3] = value.w;
#elif GRANULE == 8
            uint2 value = exists ? *(const A_SPACE uint2 *)from : (uint2)p.fill;
            to[0] = value.x, to[1] = value.y;
#elif GRANULE == 4
            *to = exists ? *(const A_SPACE uint *)from : p.fill;
#elif PTX && !GATHER
            if (byte % 4 == 0) {
                int count = clamp(p.depth - tap.k, 0, 4);
                uint wanted = (uint)((1UL << 8 * count) - 1);
                *to = bitselect(p.fill, load_unaligned(from, count, 0), wanted);
            }
#else
            uint value = exists ? *from : p.fill & 0xff;
            *to = byte % 4 ? *to | value << 8 * (byte % 4) : value;
#endif
        }
        tap = tap_after(p, tap, GRANULE);
    }
}
#endif

// With COUNTED, a kernel's last parameter says how many images are wanted. A tile that starts past
// them takes no products. It is still written, unless nothing will read it.
#ifdef COUNTED
#define COUNT_PARAMETER , const __global int *wanted
#define IS_UNWANTED(p, row) ((row) / (p.output_height * p.output_width) >= *wanted)
#else
#define COUNT_PARAMETER
#define IS_UNWANTED(p, row) false
#endif
#define IS_SKIPPED(p, row) (IS_UNWANTED(p, row) && p.skips_unwanted)

// Copies a block of a product's rows into private memory, `pitch` entries apart. The kernel first
// defines the type `entry`, and copy_run and pad_run. Those may write past their count, which the
// next run or some slack takes. With `roomy`, copy_run may read 15 bytes past it.
#pragma once

#include "kernels/linear/product.h"

#if GATHER

// Any part of any patch.
static __attribute__((noinline)) void copy_taps(entry *to, const __global uchar *a, int a_bytes,
                                                const struct product *product, struct place row,
                                                struct tap tap, int count)
{
    struct product p = *product;
    for (int done = 0; done < count;) {
        // What lies inside the image of a kernel row can be one run of bytes.
        bool exists = tap_exists(p, row, tap);
        int pixels = exists && p.dilation_x == 1 && p.channels == p.a_row_stride
                         ? min(p.kernel_width - tap.column, p.width - (row.x + tap.column))
                         : 1;
        int length = min(pixels * p.channels - tap.channel, count - done);
        uint from = tap_offset(p, row, tap);
        if (exists)
            copy_run(to + done, a + from, length, from + length + 15 <= a_bytes, p);
        else
            pad_run(to + done, length, p);
        done += length;
        tap.column += pixels - 1;
        tap = tap_after(p, tap, p.channels - tap.channel);
    }
}

// Whole patches that lie inside the image, side by side. First layers have short ones, whose time
// would go on finding their taps.
static __attribute__((noinline)) void copy_patches(entry *to, size_t pitch,
                                                   const __global uchar *from,
                                                   const struct product *product, int patches)
{
    const struct product p = *product;
    const int run = p.kernel_width * p.channels;
    const size_t step = (uint)p.stride_x * p.a_row_stride,
                 line = (uint)p.dilation_y * p.width * p.a_row_stride;
    const bool has_gaps = p.channels != p.a_row_stride;
    if (!has_gaps && run <= 16 && p.kernel_height == 3) {
#pragma clang loop unroll(disable)
        for (int i = 0; i < patches; i++, to += pitch, from += step) {
            REPEAT(3, y, copy_run(to + y * run, from + y * line, 16, true, p))
        }
        return;
    }
    for (int i = 0; i < patches; i++, to += pitch, from += step) {
#pragma clang loop unroll(disable)
        for (size_t y = 0; y < p.kernel_height; y++) {
            if (!has_gaps)
                copy_run(to + y * run, from + y * line, run, true, p);
            for (int x = 0; has_gaps && x < p.kernel_width; x++)
                copy_run(to + y * run + x * p.channels, from + y * line + x * p.a_row_stride,
                         p.channels, true, p);
        }
    }
}

// How many patches from this one on lie inside the image, with room to read past them.
INLINE int patches_inside(struct place row, int a_bytes, struct product p)
{
    const int reach_y = (p.kernel_height - 1) * p.dilation_y;
    const int room_x = p.width - p.kernel_width - row.x;
    if (row.x < 0 || room_x < 0 || row.y < 0 || row.y + reach_y >= p.height)
        return 0;
    const long spare = (long)a_bytes - row.offset - p.channels - 15 -
                       ((long)reach_y * p.width + p.kernel_width - 1) * p.a_row_stride;
    if (spare >= (long)room_x * p.a_row_stride)
        return (uint)room_x / p.stride_x + 1;
    return spare >= 0;
}

INLINE void copy_rows(entry *to, int pitch, const __global uchar *a, int a_bytes, struct product p,
                      int batch, int first_row, int rows, int k, int count)
{
    const struct product copy = p;
    const struct tap tap = tap_at(p, k);
    const bool is_whole = count == p.depth && p.dilation_x == 1;
    struct place row = row_at(p, batch, first_row);
    for (int r = 0, column = first_row % p.output_width; r < rows;) {
        int done = is_whole ? patches_inside(row, a_bytes, p) : 0;
        done = min(done, min(rows - r, p.output_width - column));
        if (done) {
            copy_patches(to, pitch, a + row.offset, &copy, done);
        } else {
            copy_taps(to, a, a_bytes, &copy, row, tap, count);
            done = 1;
        }
        r += done;
        to += done * pitch;
        column += done;
        if (column < p.output_width) {
            row.x += done * p.stride_x;
            row.offset += (uint)done * p.stride_x * p.a_row_stride;
        } else {
            row = row_at(p, batch, first_row + r);
            column = 0;
        }
    }
}

#else

INLINE void copy_rows(entry *to, int pitch, const __global uchar *a, int a_bytes, struct product p,
                      int batch, int first_row, int rows, int k, int count)
{
    uint from = row_at(p, batch, first_row).offset + k;
    for (int r = 0; r < rows; r++, from += p.a_row_stride, to += pitch) {
        if (from + count + 15 <= a_bytes)
            copy_run(to, a + from, count, true, p);
        else
            copy_run(to, a + from, count, false, p);
    }
}

#endif

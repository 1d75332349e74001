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

INLINE void copy_rows(entry *to, int pitch, const __global uchar *a, int a_bytes, struct product p,
                      int batch, int first_row, int rows, int k, int count)
{
    struct tap tap = tap_at(p, k);
    // First layers have short patches, whose time would go on finding their taps.
    bool simple = count == p.depth && p.dilation_x == 1, has_gaps = p.channels != p.a_row_stride;
    int run = p.kernel_width * p.channels;
    uint line = (uint)p.dilation_y * p.width * p.a_row_stride;
    int reach_y = (p.depth / run - 1) * p.dilation_y;
    struct place row = row_at(p, batch, first_row);
    for (int r = 0, column = first_row % p.output_width; r < rows; r++, to += pitch) {
        // The image's last line is left out, so that there is room to read past a run.
        if (simple && row.x >= 0 && row.x + p.kernel_width <= p.width && row.y >= 0 &&
            row.y + reach_y < p.height - 1 && p.width * p.channels >= 15) {
            const __global uchar *from = a + row.offset;
            for (int done = 0; !has_gaps && done < count; done += run, from += line)
                copy_run(to + done, from, run, true, p);
            for (int done = 0; has_gaps && done < count; from += line)
                for (int x = 0; x < p.kernel_width; x++, done += p.channels)
                    copy_run(to + done, from + x * p.a_row_stride, p.channels, true, p);
        } else {
            struct product copy = p;
            copy_taps(to, a, a_bytes, &copy, row, tap, count);
        }
        if (++column < p.output_width) {
            row.x += p.stride_x;
            row.offset += (uint)p.stride_x * p.a_row_stride;
        } else {
            row = row_at(p, batch, first_row + r + 1);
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

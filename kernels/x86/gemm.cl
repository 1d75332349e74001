// The integer product on x86. An item computes a block of the output. A slice of depth at a time,
// it widens both operands to 16 bits less their zero points, small enough to stay in the first
// cache, and runs register tiles over them. B is in panels of 16 columns and runs of 2.
#include "kernels/abi/x86_gemm.h"
#include "kernels/linear/product.h"
#include "kernels/x86/sixteen.h"
#include "kernels/x86/tile.h"

// Writes up to 15 entries past `count`, which the next run or the row's slack takes. With `roomy`
// it reads as many.
INLINE void widen_run(short *to, const __global uchar *from, int count, bool roomy, uint fill)
{
    int i = 0;
#pragma clang loop unroll(disable)
    for (; i < count - (roomy ? 0 : 15); i += 16)
        STORE_VECTOR(__private, short16, load_centred(from + i, fill), to + i);
#pragma clang loop vectorize(disable) unroll(disable)
    for (; !roomy && i < count; i++)
        to[i] = (input_byte)from[i] - (input_byte)fill;
}

#if GATHER

// Any part of any patch.
static __attribute__((noinline)) void widen_taps(short *to, const __global uchar *a, int a_bytes,
                                                 const struct product *product, struct place row,
                                                 struct tap tap, int count)
{
    struct product p = *product;
    // Where a kernel row lies whole inside the image, its pixels are one run of bytes.
    bool joined = p.dilation_x == 1 && p.channels == p.a_row_stride && row.x >= 0 &&
                  row.x + p.kernel_width <= p.width;
    for (int done = 0; done < count;) {
        int pixels = joined ? p.kernel_width - tap.column : 1;
        int length = min(pixels * p.channels - tap.channel, count - done);
        uint from = tap_offset(p, row, tap);
        if (tap_exists(p, row, tap))
            widen_run(to + done, a + from, length, from + length + 15 <= a_bytes, p.fill);
        else
            for (int i = 0; i < length; i += 16)
                STORE_VECTOR(__private, short16, 0, to + done + i);
        done += length;
        tap.column += pixels - 1;
        tap = tap_after(p, tap, p.channels - tap.channel);
    }
}

INLINE void widen_rows(short to[][PITCH], const __global uchar *a, int a_bytes, struct product p,
                       int batch, int first_row, int rows, int k, int count)
{
    struct tap tap = tap_at(p, k);
    // First layers have short patches, whose time would go on finding their taps.
    bool simple = count == p.depth && p.dilation_x == 1 && p.channels == p.a_row_stride;
    int run = p.kernel_width * p.channels;
    uint line = (uint)p.dilation_y * p.width * p.channels;
    int reach_y = (p.depth / run - 1) * p.dilation_y;
    struct place row = row_at(p, batch, first_row);
    for (int r = 0, column = first_row % p.output_width; r < rows; r++) {
        // The image's last line is left out, so that there is room to read past a run.
        if (simple && row.x >= 0 && row.x + p.kernel_width <= p.width && row.y >= 0 &&
            row.y + reach_y < p.height - 1 && p.width * p.channels >= 15) {
            const __global uchar *from = a + row.offset;
            for (int done = 0; done < count; done += run, from += line)
                widen_run(to[r] + done, from, run, true, p.fill);
        } else {
            struct product copy = p;
            widen_taps(to[r], a, a_bytes, &copy, row, tap, count);
        }
        to[r][count] = 0;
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

INLINE void widen_rows(short to[][PITCH], const __global uchar *a, int a_bytes, struct product p,
                       int batch, int first_row, int rows, int k, int count)
{
    uint from = row_at(p, batch, first_row).offset + k;
    for (int r = 0; r < rows; r++, from += p.a_row_stride) {
        if (from + count + 15 <= a_bytes)
            widen_run(to[r], a + from, count, true, p.fill);
        else
            widen_run(to[r], a + from, count, false, p.fill);
        to[r][count] = 0;
    }
}

#endif

__kernel void gemm_x86(__global uchar *restrict output, const __global uchar *a,
                       const __global char16 *b, const __global int *table,
                       const __global uchar *residual, struct product p, struct stage stage,
                       struct blocks blocks COUNT_PARAMETER)
{
    int batch = get_global_id(2);
    int first_row = (uint)get_global_id(0) / p.column_tiles * blocks.rows;
    int first_column = (uint)get_global_id(0) % p.column_tiles * blocks.columns;
    int rows = min(blocks.rows, p.rows - first_row),
        columns = min(blocks.columns, p.columns - first_column);

    short inputs[MAX_BLOCK_ROWS][PITCH] __attribute__((aligned(32)));
    short16 weights[SLICE] __attribute__((aligned(64)));
    int8 partial[MAX_BLOCK_COLUMNS / 16][MAX_BLOCK_ROWS][2] __attribute__((aligned(64)));

    bool is_idle = IS_UNWANTED(p, first_row);
    int first_k = is_idle ? (p.depth - 1) / SLICE * SLICE : 0;
    for (int k = first_k; k < p.depth; k += SLICE) {
        int count = is_idle ? 0 : min(SLICE, p.depth - k), pairs = (count + 1) / 2;
        widen_rows(inputs, a, blocks.input_bytes, p, batch, first_row, rows, k, count);

        for (int panel = 0; 16 * panel < columns; panel++) {
            int column = first_column + 16 * panel, channel = batch * p.padded_columns + column;
            const __global char16 *packed = b + channel / 16 * p.padded_depth + k;
            for (int i = 0; i < 2 * pairs; i++)
                weights[i] = CONVERT_VECTOR(short16, packed[i]) - (short)p.b_zero_point;
            const __global char16 *next = 16 * panel + 16 < columns
                                              ? packed + p.padded_depth
                                              : packed - panel * p.padded_depth + SLICE;
            struct channels channels[2] = {load_channels(table, channel, stage),
                                           load_channels(table, channel + 8, stage)};
            // A product of one slice keeps reusing the same, cached, sums.
            int8(*block)[2] = partial[p.depth > SLICE ? panel : 0];
            run_tiles(block, k > first_k, channels, inputs, weights, pairs, rows,
                      p.columns - column, (const __global char *)next);

            if (k + SLICE < p.depth)
                continue;
            int at = output_at(p, batch, first_row, column);
            if (p.columns - column >= 16)
                for (int r = 0; r < rows; r++, at += p.output_row_stride)
                    finish_sixteen(output, residual, at, block[r], channels, stage);
            else
                for (int side = 0; column + 8 * side < p.columns; side++)
                    for (int r = 0; r < rows; r++)
                        finish(output, residual, at + r * p.output_row_stride + 8 * side,
                               p.columns - column - 8 * side, block[r][side], channels[side],
                               stage);
        }
    }
}

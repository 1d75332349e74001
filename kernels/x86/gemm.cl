// The integer product on x86. An item computes a block of the output. A slice of depth at a time,
// it widens both operands to 16 bits less their zero points, small enough to stay in the first
// cache, and runs register tiles over them. B is in panels of 16 columns and runs of 2.
#include "kernels/abi/x86_gemm.h"
#include "kernels/linear/product.h"
#include "kernels/x86/sixteen.h"
#include "kernels/x86/tile.h"

typedef short entry;

INLINE void copy_run(short *to, const __global uchar *from, int count, bool roomy, struct product p)
{
    int i = 0;
#pragma clang loop unroll(disable)
    for (; i < count - (roomy ? 0 : 15); i += 16)
        STORE_VECTOR(__private, short16, load_centred(from + i, p.fill), to + i);
#pragma clang loop vectorize(disable) unroll(disable)
    for (; !roomy && i < count; i++)
        to[i] = (input_byte)from[i] - (input_byte)p.fill;
}

INLINE void pad_run(short *to, int count, struct product p)
{
    for (int i = 0; i < count; i += 16)
        STORE_VECTOR(__private, short16, 0, to + i);
}

#include "kernels/x86/patches.h"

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

    if (IS_SKIPPED(p, first_row))
        return;
    bool is_idle = IS_UNWANTED(p, first_row);
    int first_k = is_idle ? (p.depth - 1) / SLICE * SLICE : 0;
    for (int k = first_k; k < p.depth; k += SLICE) {
        int count = is_idle ? 0 : min(SLICE, p.depth - k), pairs = (count + 1) / 2;
        copy_rows(inputs[0], PITCH, a, blocks.input_bytes, p, batch, first_row, rows, k, count);
        for (int r = 0; count % 2 && r < rows; r++)
            inputs[r][count] = 0;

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
#define ADDENDS(r) (residual + residual_at(p, batch, first_row + r, column))
            if (p.columns - column >= 16)
                for (int r = 0; r < rows; r++, at += p.output_row_stride)
                    finish_sixteen(output, ADDENDS(r), at, p.columns - column, block[r], channels,
                                   stage);
            else
                for (int side = 0; column + 8 * side < p.columns; side++)
                    for (int r = 0; r < rows; r++)
                        finish(
                            output, ADDENDS(r) + 8 * side, at + r * p.output_row_stride + 8 * side,
                            p.columns - column - 8 * side, block[r][side], channels[side], stage);
        }
    }
}

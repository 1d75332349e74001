// The integer product on bytes, with AVX-512 VNNI. A is made unsigned. B is signed, in runs of 4.
#include "kernels/linear/requantize.h"

typedef int16 words;

INLINE words add_products(words sums, const uchar *a, words b)
{
    return add_byte_dots(sums, *(const any_word *)a, b);
}

#include "kernels/x86/words.h"

INLINE uint sum_of(const uchar *row, int count)
{
    int16 sums = 0;
#pragma clang loop unroll(disable)
    for (int i = 0; i < count; i += 64)
        sums += sum_by_eights(load_first_bytes((size_t)(row + i), min(count - i, 64)));
    int8 eight = sums.lo + sums.hi;
    int4 four = eight.lo + eight.hi;
    return four.x + four.z;
}

__kernel void gemm_x86_bytes(__global uchar *restrict output, const __global uchar *a,
                             const __global words *b, const __global int *restrict table,
                             const __global uchar *residual, struct product p, struct stage stage,
                             struct blocks blocks COUNT_PARAMETER)
{
    BEGIN_BLOCK(block, a, p, blocks);
    const int rows = block.rows, panel_step = p.padded_depth / 4;
    int shares[WORD_BLOCK_ROWS]; // of B's zero point
    for (int r = 0; ROW_SUMS && r < rows; r++)
        shares[r] =
            sum_of(block.inputs + r * p.padded_depth, block.words ? p.depth : 0) * p.b_zero_point;

    while (block.column < block.end_column) {
        int channel = block.batch * p.padded_columns + block.column;
        const int panels = run_tiles(&block, (const __global words *)(table + channel),
                                     b + channel / 16 * panel_step, panel_step);
        for (int j = 0; j < panels; j++, block.column += 16, channel += 16) {
            const struct channels channels = load_channels(table, channel, stage);
            const int valid = p.columns - block.column;
            int at = output_at(p, block.batch, block.row, block.column);
#pragma clang loop unroll(disable)
            for (int r = 0; r < rows; r++, at += p.output_row_stride)
                finish(output, residual + residual_at(p, block.batch, block.row + r, block.column),
                       at, valid, block.sums[r][j] - (ROW_SUMS ? shares[r] : 0), channels, stage);
        }
    }
}

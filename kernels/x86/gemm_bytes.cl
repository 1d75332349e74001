// The integer product on bytes, with AVX-512 VNNI. A is made unsigned. B is signed, in runs of 4.
#include "kernels/x86/fours.h"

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

INLINE int16 repeated(int16 lanes, int count)
{
    return __builtin_ia32_permvarsi512(lanes, LANE_NUMBERS & (count - 1));
}

// Where rows are a part of a vector, and nothing lies between them, several fill one.
INLINE void fold_rows(struct pixels *pixels, struct channels *channels, struct block *block,
                      struct product p, struct stage stage)
{
    const int columns = p.columns;
    if (columns > 8 || columns & (columns - 1) || block->rows * columns % 16 ||
        p.output_row_stride != columns ||
        (RESIDUAL ? p.residual_row_stride != columns || stage.missing_addends : false))
        return;
#pragma clang loop unroll(disable)
    for (int r = 1; r < block->rows; r++)
        STORE_VECTOR(__private, int8, block->sums[r][0].lo, (int *)block->sums + r * columns);
    pixels->sum_step = 1;
    pixels->valid = pixels->addend_step = pixels->output_step = 16;
    pixels->count = block->rows * columns / 16;
    channels->multiplier = repeated(channels->multiplier, columns);
    channels->shift = repeated(channels->shift, columns);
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

    const struct byte_table map = table_of(table, stage);
    while (block.column < block.end_column) {
        int channel = block.batch * p.padded_columns + block.column;
        const int panels = run_tiles(&block, (const __global words *)(table + channel),
                                     b + channel / 16 * panel_step, panel_step);
        for (int j = 0; j < panels; j++, block.column += 16, channel += 16) {
            for (int r = 0; ROW_SUMS && r < rows; r++)
                block.sums[r][j] -= shares[r];
            struct channels channels = load_channels(table, channel, stage);
            struct pixels pixels = {
                .sums = &block.sums[0][j],
                .addends = residual + residual_at(p, block.batch, block.row, block.column),
                .output = output + (size_t)output_at(p, block.batch, block.row, block.column) *
                                       stage.element_bytes,
                .sum_step = TILE_PANELS,
                .addend_step = p.residual_row_stride,
                .output_step = p.output_row_stride,
                .count = rows,
                .valid = p.columns - block.column};
            if (NARROW)
                fold_rows(&pixels, &channels, &block, p, stage);
            finish_pixels(pixels, channels, &map, stage);
        }
    }
}

// The product of F32 matrices on AVX2 and AVX-512. Each panel of B has the bias as its first row.
#pragma once

#include "kernels/linear/epilogue.h"

typedef real_lanes words;
typedef float __attribute__((may_alias)) any_float;

INLINE words add_products(words sums, const uchar *a, words b)
{
    return sums + *(const any_float *)a * b;
}

#include "kernels/x86/words.h"

INLINE void multiply_block(struct block *block, __global float *restrict output,
                           const __global words *b, struct product p, struct real_stage stage,
                           const __global float *addend, const __global float *slopes,
                           struct real_epilogue epilogue)
{
    const int row = block->row, rows = block->rows, panel_step = p.depth / 4 + 1;
    b += (block->batch * p.padded_columns + block->column) / LANES * panel_step;
    while (block->column < block->end_column) {
        block->results = block->addends =
            (struct awaited){(size_t)(output + output_at(p, block->batch, row, block->column)),
                             sizeof(float) * p.output_row_stride};
        if (block->column < epilogue.addend_channels)
            block->addends =
                (struct awaited){(size_t)(addend + residual_at(p, 0, row, block->column)),
                                 sizeof(float) * p.residual_row_stride};
        const int panels = run_tiles(block, 0, b + 1, panel_step);
        for (int j = 0; j < panels; j++, block->column += LANES, b += panel_step) {
            const int column = block->column, valid = p.columns - column;
            const words bias = *b, own_slopes = epilogue.has_slopes
                                                    ? load_reals(slopes + column, valid)
                                                    : (words)0;
            int at = output_at(p, block->batch, row, column);
#pragma clang loop unroll(disable)
            for (int r = 0; r < rows; r++, at += p.output_row_stride) {
                const words sum = finish_reals(block->sums[r][j] + bias, stage);
                store_reals(output + at, valid,
                            with_epilogue(sum, column, addend + residual_at(p, 0, row + r, column),
                                          own_slopes, epilogue));
            }
        }
    }
}

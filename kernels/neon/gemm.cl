// The integer product on NEON. An item computes a block of the output, in register tiles of 4 rows
// by 16 columns. B is in panels of 16 columns, and runs of 4 with SDOT or else of 2. A's pixels are
// whole words, and one outside the image is `padding`.
#include "kernels/linear/product.h"
#include "kernels/neon/sixteen.h"

// Adds word w of each row's `bytes`, by the next 64 weights.
#if SDOT
#define MULTIPLY(w)                                                                                \
    REPEAT(4, i, {                                                                                 \
        char16 columns = *b++;                                                                     \
        REPEAT(4, r, ADD_DOTS_BY_WORD(sums[r][i], columns, bytes[r], w));                          \
    })
#else
#define MULTIPLY(w)                                                                                \
    REPEAT(2, i, {                                                                                 \
        char16 left = *b++, right = *b++;                                                          \
        REPEAT(4, r, {                                                                             \
            char16 pair = as_char16((short8)as_short8(bytes[r])[2 * w + i]);                       \
            ADD_PAIRS(sums[r][0], sums[r][1], left, pair);                                         \
            ADD_PAIRS(sums[r][2], sums[r][3], right, pair);                                        \
        });                                                                                        \
    })
#endif

INLINE int4 add_bytes(int4 sums, char16 bytes)
{
#if SDOT
    return add_dots(sums, bytes, (char16)1);
#else
    short8 pairs;
    __asm__("saddlp %1.8h, %2.16b\nsadalp %0.4s, %1.8h" : "+w"(sums), "=w"(pairs) : "w"(bytes));
    return sums;
#endif
}

static __attribute__((noinline)) void
multiply_tile(int4 tile[4][4], const __global uchar *a, const __global uchar *padding,
              const __global char16 *b, const struct product *product, const struct place rows[4])
{
    const struct product p = *product;
    int4 sums[4][4] = {0}, row_sums[4] = {0};
    for (struct tap tap = {0}; tap.k < p.depth; tap = tap_after(p, tap, p.channels)) {
        const __global uchar *runs[4];
        REPEAT(4, r,
               runs[r] = tap_exists(p, rows[r], tap) ? a + tap_offset(p, rows[r], tap) : padding);
        char16 bytes[4];
        long k = 0;
        for (; k + 16 <= p.channels; k += 16) {
            REPEAT(4, r, bytes[r] = load_signed(runs[r] + k));
            REPEAT(4, w, MULTIPLY(w));
            REPEAT(4, r, row_sums[r] = ROW_SUMS ? add_bytes(row_sums[r], bytes[r]) : 0);
        }
#pragma nounroll
        for (; k < p.channels; k += 4) {
            REPEAT(4, r,
                   bytes[r] =
                       as_char16((uint4)(*(const __global uint *)(runs[r] + k) ^ FLIP, 0, 0, 0)));
            MULTIPLY(0);
            REPEAT(4, r, row_sums[r] = ROW_SUMS ? add_bytes(row_sums[r], bytes[r]) : 0);
        }
    }
    REPEAT(4, r, {
        int share =
            (row_sums[r].x + row_sums[r].y + row_sums[r].z + row_sums[r].w) * p.b_zero_point;
        REPEAT(4, i, tile[r][i] = sums[r][i] - share);
    });
}

static __attribute__((noinline)) void
compute_block(__global uchar *restrict output, const __global uchar *a, const __global char16 *b,
              const __global int *table, const __global uchar *residual,
              const struct product *product, const struct stage *staged,
              const __global uchar *padding, int batch, int first_row, int column)
{
    const struct product p = *product;
    const struct stage stage = *staged;
    const int end_row = min(first_row + p.block_rows, p.rows),
              channel = batch * p.padded_columns + column;
    struct channels channels[4];
    REPEAT(4, i, channels[i] = load_channels(table, channel + 4 * i, stage));
    for (int row = first_row; row < end_row; row += 4) {
        struct place rows[4];
        int4 tile[4][4];
        REPEAT(4, r, rows[r] = row_at(p, batch, row + r));
        multiply_tile(tile, a, padding, b + channel / 16 * p.padded_depth, product, rows);
#pragma nounroll
        for (int r = 0; r < 4 && row + r < end_row; r++) {
            REPEAT(4, i, tile[r][i] += channels[i].start);
            finish_sixteen(output, residual + residual_at(p, batch, row + r, column),
                           output_at(p, batch, row + r, column), p.columns - column, tile[r],
                           channels, stage);
        }
    }
}

// Neighbouring items take the same rows, which then stay in the cache.
__kernel void gemm_neon(__global uchar *output, const __global uchar *a, const __global char16 *b,
                        const __global int *table, const __global uchar *residual, struct product p,
                        struct stage stage, const __global uchar *padding COUNT_PARAMETER)
{
    ALLOW_ASSEMBLY();
    if (IS_SKIPPED(p, (int)get_global_id(1) * p.block_rows))
        return;
    if (IS_UNWANTED(p, (int)get_global_id(1) * p.block_rows))
        p.depth = 0;
    compute_block(output, a, b, table, residual, &p, &stage, padding, get_global_id(2),
                  get_global_id(1) * p.block_rows, 16 * get_global_id(0));
}

// The portable integer product: a register tile of ROWS rows by QUADS times 4 columns on a 4-way
// dot product. B is in panels of 32 columns and runs of 4; a tile's quads are a panel apart.
// With SPLIT, for one row, that many items share a tile's depth and add up in local memory.
#define WORDS 4
#include "kernels/linear/product.h"
#include "kernels/linear/requantize.h"

// Sixteen steps of k. Past the end, the last again.
INLINE void load_operands(uint words[ROWS][WORDS], uint4 weights[WORDS][QUADS],
                          const __global uchar *a, const __global uint4 *b, struct product p,
                          const struct place rows[ROWS], int k)
{
    k = min(k, p.padded_depth - 16);
    load_rows(words, a, p, rows, k);
    UNROLL
    for (int i = 0; i < WORDS * QUADS; i++)
        weights[i / QUADS][i % QUADS] = b[2 * (i % QUADS * p.padded_depth + k) + 8 * (i / QUADS)];
}

__kernel void gemm_dot(__global uchar *output, const __global uchar *a, const __global uint4 *b,
                       const __global int *table, const __global uchar *residual, struct product p,
                       struct stage stage)
{
    int batch = get_global_id(2), quad = get_global_id(0) % 8;
    int panel = get_global_id(0) / 8 * QUADS, column = 32 * panel + 4 * quad;
    int row = get_global_id(1) / SPLIT * ROWS, part = get_global_id(1) % SPLIT;
#if SPLIT == 1
    if (row >= p.rows || column >= p.columns)
        return;
#endif
    b += (batch * p.padded_columns + 32 * panel) * (p.padded_depth / 16) + quad;

    struct place rows[ROWS];
    int4 sums[ROWS][QUADS];
    int row_sums[ROWS];
    UNROLL
    for (int r = 0; r < ROWS; r++) {
        rows[r] = row_at(p, batch, row + r);
        row_sums[r] = 0;
        UNROLL
        for (int q = 0; q < QUADS; q++)
            sums[r][q] = 0;
    }

    // NVIDIA has the registers to load each step during the one before it.
#if PTX
    uint next_words[ROWS][WORDS];
    uint4 next_weights[WORDS][QUADS];
    load_operands(next_words, next_weights, a, b, p, rows, 16 * part);
#pragma unroll 2
#endif
    for (int k = 16 * part; k < p.padded_depth; k += 16 * SPLIT) {
        uint words[ROWS][WORDS];
        uint4 weights[WORDS][QUADS];
#if PTX
        UNROLL
        for (int w = 0; w < WORDS; w++) {
            UNROLL
            for (int r = 0; r < ROWS; r++)
                words[r][w] = next_words[r][w];
            UNROLL
            for (int q = 0; q < QUADS; q++)
                weights[w][q] = next_weights[w][q];
        }
        load_operands(next_words, next_weights, a, b, p, rows, k + 16 * SPLIT);
#else
        load_operands(words, weights, a, b, p, rows, k);
#endif
        UNROLL
        for (int w = 0; w < WORDS; w++) {
            UNROLL
            for (int r = 0; r < ROWS; r++) {
                uint word = words[r][w] ^ p.flip;
#if ROW_SUMS
                row_sums[r] = dot4(word, 0x01010101, row_sums[r]);
#endif
                UNROLL
                for (int q = 0; q < QUADS; q++)
                    sums[r][q] = dot4_lanes((uint4)word, weights[w][q], sums[r][q]);
            }
        }
    }

#if SPLIT > 1
    __local int4 parts[SPLIT][8];
    parts[part][quad] = sums[0][0] - row_sums[0] * p.b_zero_point;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (part)
        return;
    for (int other = 1; other < SPLIT; other++)
        sums[0][0] += parts[other][quad];
#endif

    UNROLL
    for (int q = 0; q < QUADS; q++, column += 32) {
        struct channels channels = load_channels(table, batch * p.padded_columns + column, stage);
        UNROLL
        for (int r = 0; r < ROWS; r++)
            if (row + r < p.rows && column < p.columns)
                finish(output, residual, output_at(p, batch, row + r, column), p.columns - column,
                       sums[r][q] + channels.start - row_sums[r] * p.b_zero_point, channels, stage);
    }
}

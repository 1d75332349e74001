// Feeds a tensor-core tile straight from memory. B is in panels of 32 columns and runs of
// STEP. A sum does not care about the order of k, so each thread loads neighbouring bytes of a row.
#pragma once

#define WORDS (STEP / 16)
#include "kernels/nvidia/mma_tile.h"

// Where the thread's bytes start within a step.
INLINE uint own_bytes(void)
{
    return get_local_id(0) % 4 * 4 * WORDS;
}

INLINE void load_tile_rows(uint words[ROWS][WORDS], const A_SPACE uchar *a, struct product p,
                           int batch, int row)
{
    struct place rows[ROWS];
    UNROLL
    for (int r = 0; r < ROWS; r++)
        rows[r] = row_at(p, batch, row + 8 * r);
    load_rows(words, a, p, rows, own_bytes());
}

// `b` is the tile's first panel.
INLINE void load_weights(uint2 weights[WORDS / 2][PANELS][4], const __global uchar *restrict b,
                         struct product p, int k)
{
    uint thread = get_local_id(0) % 32;
    UNROLL
    for (int n = 0; n < 4 * PANELS; n++) {
        const __global uchar *from = b + own_bytes() + 32 * (n / 4 * p.padded_depth + k) +
                                     STEP * column_in_panel(n % 4, thread / 4);
#if STEP == 64
        uint4 both = *(const __global uint4 *)from;
        weights[0][n / 4][n % 4] = both.lo;
        weights[1][n / 4][n % 4] = both.hi;
#else
        weights[0][n / 4][n % 4] = *(const __global uint2 *)from;
#endif
    }
}

INLINE void tile_step(struct tile *tile, uint words[ROWS][WORDS],
                      uint2 weights[WORDS / 2][PANELS][4])
{
    UNROLL
    for (int w = 0; w < WORDS; w += 2) {
        uint4 inputs[TILES];
        UNROLL
        for (int m = 0; m < TILES; m++)
            inputs[m] = (uint4)(words[2 * m][w], words[2 * m + 1][w], words[2 * m][w + 1],
                                words[2 * m + 1][w + 1]);
        tile_multiply(tile, inputs, weights[w / 2]);
    }
}

// `rows` are the thread's. Takes one step in every `parts`.
INLINE void tile_accumulate(struct tile *tile, const A_SPACE uchar *restrict a,
                            const __global uchar *restrict b, struct product p,
                            const struct place rows[ROWS], int part, int parts)
{
#if TILES == 1 && STEP == 64
#pragma unroll 3
#else
#pragma unroll 1
#endif
    for (int k = part * STEP; k < p.padded_depth; k += parts * STEP) {
        uint words[ROWS][WORDS];
        load_rows(words, a, p, rows, k + own_bytes());
        uint2 weights[WORDS / 2][PANELS][4];
        load_weights(weights, b, p, k);
        tile_step(tile, words, weights);
    }
}

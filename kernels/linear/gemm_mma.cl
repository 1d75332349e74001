// Tensor cores fed straight from global memory. With no barrier, this is the quickest for thin
// products. B is in panels of 32 columns and runs of STEP. A sum does not care about the order of
// k, so each lane loads neighbouring bytes of a row.
#define WORDS (STEP / 16)
#include "kernels/linear/mma_tile.h"

__kernel __attribute__((reqd_work_group_size(128, 1, 1))) void
gemm_mma(__global uchar *restrict output, const __global uchar *restrict a,
         const __global uchar *restrict b, const __global int *restrict table,
         const __global uchar *restrict residual, struct product p, struct stage stage)
{
    uint warp = (uint)get_global_id(0) / 32, lane = get_local_id(0) % 32;
    int batch = get_global_id(2), group = lane / 4, member = lane % 4;
    int row = warp / p.column_tiles * 16 * TILES, column = warp % p.column_tiles * 32 * PANELS;
    if (row >= p.rows)
        return;
    b += (batch * p.padded_columns + column) * p.padded_depth + member * 4 * WORDS;

    struct place rows[ROWS];
    UNROLL for (int r = 0; r < ROWS; r++) rows[r] = row_at(p, batch, row + 8 * r + group);
    struct tile tile;
    tile_start(&tile, table + batch * p.padded_columns + column + 8 * member);

#if TILES == 1 && GRANULE >= 8
#pragma unroll 4
#else
#pragma unroll 1
#endif
    for (int k = 0; k < p.padded_depth; k += STEP) {
        uint words[ROWS][WORDS];
        load_rows(words, a, p, rows, k + member * 4 * WORDS);
        uint2 weights[WORDS / 2][PANELS][4];
        UNROLL for (int n = 0; n < 4 * PANELS; n++)
        {
            const __global uchar *from =
                b + 32 * (n / 4 * p.padded_depth + k) + STEP * column_in_panel(n % 4, group);
#if STEP == 64
            uint4 both = *(const __global uint4 *)from;
            weights[0][n / 4][n % 4] = both.lo;
            weights[1][n / 4][n % 4] = both.hi;
#else
            weights[0][n / 4][n % 4] = *(const __global uint2 *)from;
#endif
        }
        UNROLL for (int w = 0; w < WORDS; w += 2)
        {
            uint4 inputs[TILES];
            UNROLL for (int m = 0; m < TILES; m++) inputs[m] =
                (uint4)(words[2 * m][w], words[2 * m + 1][w], words[2 * m][w + 1],
                        words[2 * m + 1][w + 1]);
            tile_multiply(&tile, inputs, weights[w / 2]);
        }
    }
    tile_finish(&tile, output, table, residual, p, stage, batch, row + group, column + 8 * member);
}

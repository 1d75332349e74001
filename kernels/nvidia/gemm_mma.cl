// Tensor cores for thin or small products: each warp works alone. With SPLIT, for a product too
// small to fill the device, the four warps of a group share one tile's depth instead.
#include "kernels/nvidia/mma_direct.h"

#define PARTS (SPLIT ? 4 : 1)

__kernel __attribute__((reqd_work_group_size(128, 1, 1))) void
gemm_mma(__global uchar *restrict output, const __global uchar *restrict a,
         const __global uchar *restrict b, int table_start, const __global uchar *restrict residual,
         struct product p, STAGE_PARAMETERS)
{
    const __global int *table = (const __global int *)(b + table_start);
    uint warp = (uint)get_global_id(0) / 32, thread = get_local_id(0) % 32, part = warp % PARTS;
    int batch = get_global_id(2), row = warp / PARTS / p.column_tiles * 16 * TILES;
    int column = warp / PARTS % p.column_tiles * 32 * PANELS,
        channel = batch * p.padded_columns + column;
    if (row >= p.rows)
        return;

    struct place rows[ROWS];
    UNROLL
    for (int r = 0; r < ROWS; r++)
        rows[r] = row_at(p, batch, row + 8 * r + thread / 4);
    struct tile tile;
    tile_start(&tile, table + channel + thread % 4 * 8, part == 0);
    tile_accumulate(&tile, a, b + channel * p.padded_depth, p, rows, part, PARTS);

#if SPLIT
    __local int4 others[PARTS - 1][5][32];
    UNROLL
    for (int j = 0; j < 5; j++)
        if (part)
            others[part - 1][j][thread] = j < 4 ? tile.sums[0][0][j] : tile.row_sums[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (part)
        return;
    UNROLL
    for (int other = 0; other < PARTS - 1; other++) {
        UNROLL
        for (int j = 0; j < 4; j++)
            tile.sums[0][0][j] = ADD_SUMS(tile.sums[0][0][j], others[other][j][thread]);
        tile.row_sums[0] += others[other][4][thread];
    }
#endif
    tile_finish(&tile, output, table, residual, p, STAGE_ARGUMENTS, batch, row + thread / 4,
                column + thread % 4 * 8);
}

// Tensor cores for products whose depth is one STEP, where the output stage is nearly all the work.
// A warp keeps one panel's weights and channels in registers, and goes down `strip_rows` rows.
#include "kernels/nvidia/mma_direct.h"

__kernel __attribute__((reqd_work_group_size(128, 1, 1))) void
gemm_mma_shallow(__global uchar *restrict output, const __global uchar *restrict a,
                 const __global uchar *restrict b, int table_start,
                 const __global uchar *restrict residual, struct product p, struct stage stage,
                 int strip_rows)
{
    const __global int *table = (const __global int *)(b + table_start);
    uint warp = (uint)get_global_id(0) / 32, thread = get_local_id(0) % 32;
    int batch = get_global_id(2), row = warp / p.column_tiles * strip_rows;
    int column = warp % p.column_tiles * 32, channel = batch * p.padded_columns + column;
    if (row >= p.rows)
        return;

    uint words[ROWS][WORDS];
    load_tile_rows(words, a, p, batch, row + thread / 4);
    uint2 weights[WORDS / 2][PANELS][4];
    load_weights(weights, b + channel * STEP, p, 0);
    struct channels channels = load_channels(table, channel + thread % 4 * 8, stage);
    struct tile empty;
    tile_start(&empty, table + channel + thread % 4 * 8, true);

#pragma unroll 1
    for (int left = min(strip_rows, p.rows - row); left > 0; left -= 16 * TILES) {
        struct tile tile = empty;
        tile_step(&tile, words, weights);
        // The next rows are on their way while these are stored.
        load_tile_rows(words, a, p, batch, row + 16 * TILES + thread / 4);
        finish_panel(&tile, 0, output, residual, channels, p, stage, batch, row + thread / 4,
                     column + thread % 4 * 8);
        row += 16 * TILES;
    }
}

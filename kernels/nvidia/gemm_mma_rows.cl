// Tensor cores for products whose depth is one STEP, and whose rows have an odd length. Storing
// parts of such rows is slow, as each part begins and ends within a sector of the cache. So a warp
// makes whole rows in local memory, and copies them out as one aligned run.
#include "kernels/abi/whole_rows.h"
#include "kernels/nvidia/mma_direct.h"

#define WARP_ROWS (16 * TILES)

__kernel __attribute__((reqd_work_group_size(128, 1, 1))) void
gemm_mma_rows(__global uchar *restrict output, const __global uchar *restrict a,
              const __global uchar *restrict b, int table_start,
              const __global uchar *restrict residual, struct product p, struct stage stage)
{
    __local uint4 storage[4][WARP_ROWS * MAX_WHOLE_ROW / 16];
    const __global int *table = (const __global int *)(b + table_start);
    const uint thread = get_local_id(0) % 32;
    const int row = (uint)get_global_id(0) / 32 * WARP_ROWS;
    __local uint4 *vectors = storage[get_local_id(0) / 32];
    __local uchar *bytes = (__local uchar *)vectors;

    uint words[ROWS][WORDS];
    load_tile_rows(words, a, p, 0, row + thread / 4);
#pragma unroll 1
    for (int panel = 0; panel < p.columns; panel += 32) {
        const int column = panel + thread % 4 * 8, valid = p.columns - column;
        uint2 weights[WORDS / 2][PANELS][4];
        load_weights(weights, b + panel * STEP, p, 0);
        const struct channels channels = load_channels(table, column, stage);
        struct tile tile;
        tile_start(&tile, table + column, true);
        tile_step(&tile, words, weights);
        UNROLL
        for (int r = 0; r < ROWS; r++) {
            const int own = 8 * r + thread / 4;
            // A thread past the last column reads the addends of the first.
            const int8 value = result_of(
                residual + residual_at(p, 0, min(row + own, p.rows - 1), valid > 0 ? column : 0),
                valid, tile_row(&tile, r, 0, p), channels, stage);
            const uint low = low_bytes(value.lo), high = low_bytes(value.hi);
            UNROLL
            for (int i = 0; i < 8; i++)
                if (i < valid)
                    bytes[own * p.columns + column + i] =
                        (uchar)((i < 4 ? low : high) >> i % 4 * 8);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const int count = clamp(p.rows - row, 0, WARP_ROWS) * p.columns;
    __global uchar *to = output + output_at(p, 0, min(row, p.rows - 1), 0);
    for (int i = thread; i < count / 16; i += 32)
        ((__global uint4 *)to)[i] = vectors[i];
    if ((int)thread < count % 16)
        to[count / 16 * 16 + thread] = bytes[count / 16 * 16 + thread];
}

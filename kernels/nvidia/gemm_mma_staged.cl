// Tensor cores for deep products. Two by two warps share operands, which are copied to local memory
// two steps ahead. B is in panels of 32 columns and runs of 64.
#include "kernels/nvidia/mma_tile.h"

#define BLOCK_ROWS (32 * TILES)
#define BLOCK_COLUMNS (64 * PANELS)
#define SLOT_BYTES (64 * (BLOCK_ROWS + BLOCK_COLUMNS))
#define SLOTS 3

// The 16-byte pieces of each 64-byte row are shuffled so that a matrix load meets no bank twice.
INLINE int a_piece(uint row, uint piece)
{
    return 64 * row + 16 * (piece ^ (row / 2 & 3));
}

INLINE int b_piece(uint column, uint piece)
{
    return 64 * (BLOCK_ROWS + column) + 16 * (piece ^ (column / 8 & 3));
}

INLINE void fetch(__local uchar *slot, const __global uchar *a, const __global uchar *b,
                  struct product p, const struct place rows[TILES], int k)
{
    uint item = get_local_id(0);
    if (k < p.padded_depth) {
        struct tap tap = tap_at(p, k + item % 4 * 16);
        UNROLL
        for (int i = 0; i < TILES; i++) {
            __local uchar *to = slot + a_piece(item / 4, item % 4) + 2048 * i;
            if (tap_exists(p, rows[i], tap))
                copy_16_later(to, a + tap_offset(p, rows[i], tap));
            else
                *(__local uint4 *)to = p.fill;
        }
        UNROLL
        for (int i = 0; i < 2 * PANELS; i++)
            copy_16_later(slot + b_piece(item / 4, item % 4) + 2048 * i,
                          b + 32 * (i * p.padded_depth + k) + 16 * item);
    }
    CLOSE_COPY_GROUP();
}

INLINE void load_operands(uint4 inputs[TILES], uint2 weights[PANELS][4], const __local uchar *slot,
                          int piece)
{
    uint warp = get_local_id(0) / 32, thread = get_local_id(0) % 32;
    UNROLL
    for (int m = 0; m < TILES; m++)
        inputs[m] = matrix_load(
            slot + a_piece(warp / 2 * 16 * TILES + thread % 16, piece + thread / 16) + 1024 * m);
    UNROLL
    for (int n = 0; n < 4 * PANELS; n += 2) {
        int column = warp % 2 * 32 * PANELS + column_in_panel(thread / 16, thread % 8);
        uint4 both = matrix_load(slot + b_piece(column, piece + thread / 8 % 2) + 2048 * (n / 4) +
                                 128 * (n % 4));
        weights[n / 4][n % 4] = both.lo;
        weights[n / 4][n % 4 + 1] = both.hi;
    }
}

__kernel __attribute__((reqd_work_group_size(128, 1, 1))) void
gemm_mma_staged(__global uchar *restrict output, const __global uchar *restrict a,
                const __global uchar *restrict b, int table_start,
                const __global uchar *restrict residual, struct product p, STAGE_PARAMETERS)
{
    const __global int *table = (const __global int *)(b + table_start);
    __local uint4 storage[SLOTS * SLOT_BYTES / 16] __attribute__((aligned(128)));
    __local uchar *slots = (__local uchar *)storage;
    uint block = (uint)get_global_id(0) / 128, item = get_local_id(0), warp = item / 32;
    int batch = get_global_id(2);
    int row = block / p.column_tiles * BLOCK_ROWS, column = block % p.column_tiles * BLOCK_COLUMNS;
    b += (batch * p.padded_columns + column) * p.padded_depth;

    struct place rows[TILES];
    UNROLL
    for (int i = 0; i < TILES; i++)
        rows[i] = row_at(p, batch, row + 32 * i + item / 4);
    UNROLL
    for (int i = 0; i < SLOTS; i++)
        fetch(slots + i * SLOT_BYTES, a, b, p, rows, 64 * i);

    row += warp / 2 * 16 * TILES + item % 32 / 4;
    column += warp % 2 * 32 * PANELS + item % 4 * 8;
    struct tile tile;
    tile_start(&tile, table + batch * p.padded_columns + column, true);

    // Each half step loads the next half's registers before it multiplies.
    uint4 inputs[2][TILES];
    uint2 weights[2][PANELS][4];
    AWAIT_COPY_GROUPS(SLOTS - 1);
    barrier(CLK_LOCAL_MEM_FENCE);
    load_operands(inputs[0], weights[0], slots, 0);
    int slot = 0;
#pragma unroll 1
    for (int k = 0; k < p.padded_depth; k += 64) {
        load_operands(inputs[1], weights[1], slots + slot, 2);
        tile_multiply(&tile, inputs[0], weights[0]);
        AWAIT_COPY_GROUPS(SLOTS - 2);
        barrier(CLK_LOCAL_MEM_FENCE);
        int spent = slot;
        slot = slot == (SLOTS - 1) * SLOT_BYTES ? 0 : slot + SLOT_BYTES;
        load_operands(inputs[0], weights[0], slots + slot, 0);
        fetch(slots + spent, a, b, p, rows, k + 64 * SLOTS);
        tile_multiply(&tile, inputs[1], weights[1]);
    }
    tile_finish(&tile, output, table, residual, p, STAGE_ARGUMENTS, batch, row, column);
}

// A warp's tile on NVIDIA's tensor cores: TILES times 16 rows by PANELS times 32 columns.
// A tile does not care which columns it holds. So matrix j of a panel takes columns 2j and 2j + 1
// of every eight, which leaves each thread with eight neighbouring results to store at once.
// With REAL the operands are F16, the sums hold the bits of floats, and the table is the bias.
#pragma once

#define ROWS (2 * TILES)
#include "kernels/abi/stage.h"
#include "kernels/linear/lanes.h"
#include "kernels/linear/product.h"
#if REAL
#define EPILOGUE
#include "kernels/linear/epilogue.h"
#define STAGE_PARAMETERS                                                                           \
    struct real_stage stage, struct real_epilogue epilogue, const __global real *slopes
#define STAGE_ARGUMENTS stage, epilogue, slopes
#define ADD_SUMS(a, b) as_int4(as_float4(a) + as_float4(b))
#else
#include "kernels/linear/requantize.h"
#define STAGE_PARAMETERS struct stage stage
#define STAGE_ARGUMENTS stage
#define ADD_SUMS(a, b) ((a) + (b))
#endif

struct tile {
    int4 sums[TILES][PANELS][4];
    int4 row_sums[TILES];
};

INLINE int column_in_panel(int matrix, int column)
{
    return column / 2 * 8 + 2 * matrix + column % 2;
}

INLINE void tile_start(struct tile *tile, const __global int *starts, bool first_part)
{
    UNROLL
    for (int n = 0; n < PANELS; n++) {
        UNROLL
        for (int j = 0; j < 4; j++) {
            int2 start = first_part ? *(const __global int2 *)(starts + 32 * n + 2 * j) : (int2)0;
            UNROLL
            for (int m = 0; m < TILES; m++)
                tile->sums[m][n][j] = start.xyxy;
        }
    }
    UNROLL
    for (int m = 0; m < TILES; m++)
        tile->row_sums[m] = 0;
}

INLINE void tile_multiply(struct tile *tile, uint4 a[TILES], uint2 b[PANELS][4])
{
    UNROLL
    for (int m = 0; m < TILES; m++) {
        UNROLL
        for (int n = 0; n < 4 * PANELS; n++)
            tile->sums[m][n / 4][n % 4] =
                matrix_tile(a[m], b[n / 4][n % 4], tile->sums[m][n / 4][n % 4]);
#if ROW_SUMS
        tile->row_sums[m] = matrix_tile(a[m], (uint2)0x01010101, tile->row_sums[m]);
#endif
    }
}

// The thread's eight sums in one of its rows and one panel.
INLINE int8 tile_row(const struct tile *tile, int r, int panel, struct product p)
{
    const int4 *s = tile->sums[r / 2][panel];
    int8 sum = r % 2 ? (int8)(s[0].hi, s[1].hi, s[2].hi, s[3].hi)
                     : (int8)(s[0].lo, s[1].lo, s[2].lo, s[3].lo);
    int row_sum = r % 2 ? tile->row_sums[r / 2].z : tile->row_sums[r / 2].x;
    return ROW_SUMS ? sum - row_sum * p.b_zero_point : sum;
}

#if REAL && LANES == 8
// `row` and `column` are the thread's first.
INLINE void tile_finish(const struct tile *tile, __global uchar *output, const __global int *table,
                        const __global uchar *addend, struct product p, STAGE_PARAMETERS, int batch,
                        int row, int column)
{
    UNROLL
    for (int n = 0; n < PANELS; n++, column += 32) {
        const int valid = p.columns - column;
        const real_lanes own_slopes =
            epilogue.has_slopes && valid > 0 ? load_reals(slopes + column, valid) : (real_lanes)0;
        UNROLL
        for (int r = 0; r < ROWS; r++) {
            if (valid <= 0 || row + 8 * r >= p.rows)
                continue;
            const real_lanes sum = finish_reals(as_float8(tile_row(tile, r, n, p)), stage);
            const __global real *addends =
                (const __global real *)addend + residual_at(p, 0, row + 8 * r, column);
            store_reals((__global real *)output + output_at(p, batch, row + 8 * r, column), valid,
                        with_epilogue(sum, column, addends, own_slopes, epilogue));
        }
    }
}
#elif LANES == 8
#if NARROW && !ALIGNED
// From eight columns of one row in each thread to one column of eight rows.
INLINE uint2 transpose_in_warp(uint2 bytes)
{
    // By half, by quarter and by eighth: the threads whose rows differ in that bit swap those
    // parts.
    const uint sent[] = {0x7654, 0x7632, 0x7531}, low[] = {0x3210, 0x5410, 0x5240},
               high[] = {0x7654, 0x7610, 0x7260};
    const uint sent_by_upper[] = {0x3210, 0x5410, 0x6420}, upper_low[] = {0x7654, 0x3254, 0x3514},
               upper_high[] = {0x3210, 0x3276, 0x3716};
    UNROLL
    for (int i = 0; i < 3; i++) {
        bool upper = get_local_id(0) & 16 >> i;
        uint got = exchange_in_warp(
            pick_bytes(bytes.x, bytes.y, upper ? sent_by_upper[i] : sent[i]), 16 >> i);
        bytes = (uint2)(pick_bytes(bytes.x, got, upper ? upper_low[i] : low[i]),
                        pick_bytes(bytes.y, got, upper ? upper_high[i] : high[i]));
    }
    return bytes;
}

// Rows that are not aligned are stored by the byte. Each store then covers one row of a panel,
// since its cost is in the number of places that the warp touches.
INLINE void finish_panel(const struct tile *tile, int panel, __global uchar *output,
                         const __global uchar *residual, struct channels channels, struct product p,
                         struct stage stage, int batch, int row, int column)
{
    int own_row = get_local_id(0) % 32 / 4;
    __global uchar *to = output + output_at(p, batch, row - own_row, column + own_row);
    int rows_left = column + own_row < p.columns ? p.rows - (row - own_row) : 0;
    UNROLL
    for (int r = 0; r < ROWS; r++) {
        int8 value =
            result_of(residual + residual_at(p, batch, min(row + 8 * r, p.rows - 1), column),
                      p.columns - column, tile_row(tile, r, panel, p), channels, stage);
        uint2 bytes = transpose_in_warp((uint2)(low_bytes(value.lo), low_bytes(value.hi)));
        UNROLL
        for (int i = 0; i < 8; i++, to += p.output_row_stride)
            if (8 * r + i < rows_left)
                *to = (uchar)((i < 4 ? bytes.x : bytes.y) >> i % 4 * 8);
    }
}
#else
INLINE void finish_panel(const struct tile *tile, int panel, __global uchar *output,
                         const __global uchar *residual, struct channels channels, struct product p,
                         struct stage stage, int batch, int row, int column)
{
    // A row past the end repeats the last. Storing it again is cheaper than a branch.
    if (column < p.columns) {
        UNROLL
        for (int r = 0; r < ROWS; r++) {
            int own = min(row + 8 * r, p.rows - 1);
            finish(output, residual + residual_at(p, batch, own, column),
                   output_at(p, batch, own, column), p.columns - column,
                   tile_row(tile, r, panel, p), channels, stage);
        }
    }
}
#endif

// `row` and `column` are the thread's first.
INLINE void tile_finish(const struct tile *tile, __global uchar *output, const __global int *table,
                        const __global uchar *residual, struct product p, struct stage stage,
                        int batch, int row, int column)
{
    UNROLL
    for (int n = 0; n < PANELS; n++, column += 32)
        finish_panel(tile, n, output, residual,
                     load_channels(table, batch * p.padded_columns + column, stage), p, stage,
                     batch, row, column);
}
#endif

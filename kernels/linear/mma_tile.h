// A warp's tile on NVIDIA's tensor cores: TILES times 16 rows by PANELS times 32 columns.
// A tile does not care which columns it holds. So matrix j of a panel takes columns 2j and 2j + 1
// of every eight, which leaves each lane with eight neighbouring results to store at once.
#pragma once

#define ROWS (2 * TILES)
#include "kernels/linear/product.h"
#include "kernels/linear/requantize.h"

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
    UNROLL for (int n = 0; n < PANELS; n++)
    {
        UNROLL for (int j = 0; j < 4; j++)
        {
            int2 start = first_part ? *(const __global int2 *)(starts + 32 * n + 2 * j) : (int2)0;
            UNROLL for (int m = 0; m < TILES; m++) tile->sums[m][n][j] = start.xyxy;
        }
    }
    UNROLL for (int m = 0; m < TILES; m++) tile->row_sums[m] = 0;
}

INLINE void tile_multiply(struct tile *tile, uint4 a[TILES], uint2 b[PANELS][4])
{
    UNROLL for (int m = 0; m < TILES; m++)
    {
        UNROLL for (int n = 0; n < 4 * PANELS; n++) tile->sums[m][n / 4][n % 4] =
            matrix_tile(a[m], b[n / 4][n % 4], tile->sums[m][n / 4][n % 4]);
#if ROW_SUMS
        tile->row_sums[m] = matrix_tile(a[m], (uint2)0x01010101, tile->row_sums[m]);
#endif
    }
}

// The lane's eight sums in one of its rows and one panel.
INLINE int8 tile_row(const struct tile *tile, int r, int panel, struct product p)
{
    const int4 *s = tile->sums[r / 2][panel];
    int8 sum = r % 2 ? (int8)(s[0].hi, s[1].hi, s[2].hi, s[3].hi)
                     : (int8)(s[0].lo, s[1].lo, s[2].lo, s[3].lo);
    int row_sum = r % 2 ? tile->row_sums[r / 2].z : tile->row_sums[r / 2].x;
    return ROW_SUMS ? sum - row_sum * p.b_zero_point : sum;
}

#if LANES == 8
// `row` and `column` are the lane's first.
INLINE void tile_finish(const struct tile *tile, __global uchar *output, const __global int *table,
                        const __global uchar *residual, struct product p, struct stage stage,
                        int batch, int row, int column)
{
    UNROLL for (int n = 0; n < PANELS; n++, column += 32)
    {
        if (column < p.columns) {
            struct channels channels =
                load_channels(table, batch * p.padded_columns + column, stage);
            // A row past the end repeats the last. Storing it again is cheaper than a branch.
            UNROLL for (int r = 0; r < ROWS; r++)
                finish(output, residual, output_at(p, batch, min(row + 8 * r, p.rows - 1), column),
                       p.columns - column, tile_row(tile, r, n, p), channels, stage);
        }
    }
}
#endif

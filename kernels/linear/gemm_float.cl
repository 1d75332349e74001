// The float product: a register tile of ROWS rows by one vector of columns.
#define GATHER 1
#include "kernels/linear/product.h"
#include "kernels/linear/real.h"

__kernel void gemm_float(__global real *output, const __global real *a,
                         const __global real_lanes *b, struct product p, struct real_range range)
{
    int batch = get_global_id(2), vector = (uint)get_global_id(0) % p.column_tiles;
    int row = (uint)get_global_id(0) / p.column_tiles * ROWS, column = vector * LANES;
    if (row >= p.rows)
        return;
    b += (batch * p.column_tiles + vector) * (p.depth + 1);

    struct place rows[ROWS];
    real_lanes sums[ROWS];
    UNROLL
    for (int r = 0; r < ROWS; r++) {
        rows[r] = row_at(p, batch, row + r);
        sums[r] = b[0];
    }
    for (struct tap tap = {0, 0, 0, 0}; tap.k < p.depth; tap = tap_after(p, tap, p.channels)) {
        const __global real *from[ROWS];
        bool exists[ROWS], all_exist = true;
        UNROLL
        for (int r = 0; r < ROWS; r++) {
            exists[r] = tap_exists(p, rows[r], tap);
            all_exist &= exists[r];
            from[r] = a + (exists[r] ? tap_offset(p, rows[r], tap) : 0);
        }
        const __global real_lanes *weights = b + 1 + tap.k;
        for (int c = 0; all_exist && c < p.channels; c++) {
            UNROLL
            for (int r = 0; r < ROWS; r++)
                sums[r] += LOAD_REAL(from[r], c) * weights[c];
        }
        for (int c = 0; !all_exist && c < p.channels; c++) {
            UNROLL
            for (int r = 0; r < ROWS; r++)
                if (exists[r])
                    sums[r] += LOAD_REAL(from[r], c) * weights[c];
        }
    }
    UNROLL
    for (int r = 0; r < ROWS; r++)
        if (row + r < p.rows)
            finish_reals(output + output_at(p, batch, row + r, column), p.columns - column, sums[r],
                         range);
}

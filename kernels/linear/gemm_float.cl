// The float product: a register tile of ROWS rows by one vector of columns. It takes STEP channels
// at a time.
#include "kernels/linear/epilogue.h"
#include "kernels/linear/tile.h"

#if STEP == 1
#define LOAD_STEP(from) LOAD_REAL(from, 0)
#else
#define LOAD_STEP(from) LOAD_ALIGNED_REALS(STEP, from)
#endif

#ifdef HALF_MATH
// A step is summed apart, so that the long sum is rounded less often.
#define ADD_STEP(sum, from)                                                                        \
    const STEP_OF(half) values = *(const __global STEP_OF(half) *)(from);                          \
    sum_lanes own;                                                                                 \
    REPEAT(STEP, i, own = i ? own + OF_STEP(values, i) * columns[i] : values.s0 * columns[0]);     \
    sum += own
#else
#define ADD_STEP(sum, from)                                                                        \
    const STEP_OF(float) values = LOAD_STEP(from);                                                 \
    REPEAT(STEP, i, sum += OF_STEP(values, i) * columns[i])
#endif

#define FINISH_ROW(r, sum)                                                                         \
    if (r < tile.rows && column < p.columns)                                                       \
    store_reals(output + output_at(p, batch, tile.row + r, column), p.columns - column,            \
                with_epilogue(finish_reals(WIDEN(sum) + bias, stage), column,                      \
                              addend + residual_at(p, 0, tile.row + r, column), own_slopes,        \
                              epilogue))

__kernel void gemm_float(__global real *output, const __global real *a,
                         const __global sum_lanes *packed, struct product p,
                         struct real_stage stage, const __global real *padding,
                         const __global real *addend, const __global real *slopes,
                         struct real_epilogue epilogue COUNT_PARAMETER)
{
    int batch = get_global_id(2), vector = get_global_id(0), column = vector * LANES;
    struct tile tile = tile_of(p, STEP);
    if (!SPLIT && (tile.rows <= 0 || column >= p.columns || IS_SKIPPED(p, tile.row)))
        return;
    if (IS_UNWANTED(p, tile.row))
        tile.channels = 0;
    // B is in panels of one vector or of all, each with the bias as its first row.
    uint width = p.b_row_bytes / (uint)sizeof(sum_lanes), own = min(vector, p.column_tiles - 1);
    uint panel =
        (batch * p.column_tiles + (width == 1 ? own : 0)) * (p.depth + 1) + (width == 1 ? 0 : own);

    FIND_ROWS(places);
    sum_lanes sums[ROWS];
    REPEAT(ROWS, r, sums[r] = 0);
    const __global sum_lanes *b = packed + panel + (1 + tile.first) * width;
#if MALI
    // Were it the same for all items, Mesa would work out its multiples in the loop.
    uint row_bytes = tile.channels ? p.b_row_bytes : 0;
#else
    uint row_bytes = p.b_row_bytes;
#endif
    FOR_EACH_TAP (tap, p) {
        FIND_RUNS(runs, places);
#if PTX
#pragma unroll 2
#endif
        for (uint byte = 0; byte < tile.channels * (uint)sizeof(real);
             byte += STEP * (uint)sizeof(real)) {
            sum_lanes columns[STEP];
            REPEAT(STEP, i, {
                columns[i] = *b;
                b = &AT(const sum_lanes, b, row_bytes);
            });
            REPEAT(ROWS, r, ADD_STEP(sums[r], &IN_RUN(real, runs[r], byte)));
        }
        b += (p.channels - tile.channels) * width;
    }
    // Last, since a large bias would cost each step of the sum its low bits.
    real_lanes bias = WIDEN(packed[panel]);
#ifdef EPILOGUE
    real_lanes own_slopes = 0;
    if (epilogue.has_slopes && column < p.columns)
        own_slopes = load_reals(slopes + column, p.columns - column);
#endif
#if SPLIT
    ADD_UP_PARTS(sum_lanes, sums[r], FINISH_ROW);
#else
    REPEAT(ROWS, r, FINISH_ROW(r, sums[r]));
#endif
}

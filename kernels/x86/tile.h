// Register tiles 16 columns across, over 16-bit operands: 6 rows on AVX2, and 18 if WIDE.
#pragma once

#include "kernels/linear/requantize.h"

#define SLICE 256
#define PITCH (SLICE + 32)

#if WIDE

#define TILE_ROWS 18

// `from` is null in the first slice. Meanwhile the cache fetches a line of `ahead` for each pair.
INLINE void run_tile(int16 *to, const int16 *from, int16 start, const short inputs[][PITCH],
                     const short32 *weights, int pairs, int rows, const __global char *ahead,
                     int ahead_step)
{
    int16 sums[TILE_ROWS];
    UNROLL
    for (int r = 0; r < TILE_ROWS; r++)
        if (r < rows)
            sums[r] = from ? from[r] : start;
    for (int i = 0; i < pairs; i++, ahead += ahead_step) {
        __builtin_prefetch(ahead, 0, 2);
        short32 columns = weights[i];
        UNROLL
        for (int r = 0; r < TILE_ROWS; r++)
            if (r < rows)
                sums[r] = add_wide_pairs(sums[r], columns, (const any_word *)inputs[r] + i);
    }
    UNROLL
    for (int r = 0; r < TILE_ROWS; r++)
        if (r < rows)
            to[r] = sums[r];
}

#else

#define TILE_ROWS 6

// The same with a row in two registers, of which only the first `sides` count.
INLINE void run_tile(int8 to[][2], const int8 from[][2], const struct channels channels[2],
                     const short inputs[][PITCH], const short16 *weights, int pairs, int rows,
                     int sides, const __global char *ahead, int ahead_step)
{
    int8 sums[TILE_ROWS][2];
    UNROLL
    for (int i = 0; i < 2 * TILE_ROWS; i++)
        if (i / 2 < rows && i % 2 < sides)
            sums[i / 2][i % 2] = from ? from[i / 2][i % 2] : channels[i % 2].start;
    for (int i = 0; i < pairs; i++, ahead += ahead_step) {
        __builtin_prefetch(ahead, 0, 2);
        short16 left = weights[2 * i], right = weights[2 * i + 1];
        UNROLL
        for (int r = 0; r < TILE_ROWS; r++) {
            if (r >= rows)
                break;
            int8 pair = ((const any_word *)inputs[r])[i];
            sums[r][0] += multiply_pairs(as_short16(pair), left);
            if (sides == 2) {
                sums[r][1] += multiply_pairs(as_short16(pair), right);
                IN_ORDER(sums[r][0], sums[r][1]);
            }
        }
    }
    UNROLL
    for (int i = 0; i < 2 * TILE_ROWS; i++)
        if (i / 2 < rows && i % 2 < sides)
            to[i / 2][i % 2] = sums[i / 2][i % 2];
}

#endif

// Adds a slice to a panel's sums. A last tile that is not full computes rows that nobody reads, up
// to a multiple of 6. Not inlined: PoCL 5 and 6 abort on a kernel whose own body holds assembly.
static __attribute__((noinline)) void run_tiles(int8 block[][2], bool resumes,
                                                const struct channels channels[2],
                                                const short inputs[][PITCH], const short16 *weights,
                                                int pairs, int rows, int columns_left,
                                                const __global char *ahead)
{
    int row = 0;
#if WIDE
#define RUN_TILE(tile_rows)                                                                        \
    run_tile((int16 *)block + row, resumes ? (int16 *)block + row : 0,                             \
             (int16)(channels[0].start, channels[1].start), inputs + row,                          \
             (const short32 *)weights, pairs, tile_rows, ahead, row ? 0 : 32)
    for (; row + 12 < rows; row += TILE_ROWS)
        RUN_TILE(TILE_ROWS);
    for (; row + 6 < rows; row += 12)
        RUN_TILE(12);
    for (; row + 2 < rows; row += 6)
        RUN_TILE(6);
    for (; row < rows; row += 2)
        RUN_TILE(2);
#else
#define RUN_TILE(tile_rows, sides)                                                                 \
    run_tile(block + row, resumes ? block + row : 0, channels, inputs + row, weights, pairs,       \
             tile_rows, sides, ahead, row ? 0 : 32)
    if (columns_left <= 8)
        for (; row < rows; row += TILE_ROWS)
            RUN_TILE(TILE_ROWS, 1);
    for (; row + 4 < rows; row += TILE_ROWS)
        RUN_TILE(TILE_ROWS, 2);
    for (; row < rows; row += 2)
        RUN_TILE(2, 2);
#endif
}

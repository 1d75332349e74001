// The portable integer product: a register tile of ROWS rows by PANELS times 4 columns on a 4-way
// dot product. B is in panels of 32 columns and runs of 4, and a tile has four columns of each. It
// takes STEP words of each row at a time, and a pixel's channels are a multiple of that.
#include "kernels/linear/requantize.h"
#include "kernels/linear/tile.h"

typedef STEP_OF(uint) step_words;

// Adds four steps of k: a word of each row r, by four columns of each panel q.
#define MULTIPLY(word, weights)                                                                    \
    REPEAT(PANELS, q, {                                                                            \
        uint4 columns = weights;                                                                   \
        REPEAT(ROWS, r, sums[r][q] = dot4_lanes((uint4)((word) ^ FLIP), columns, sums[r][q]));     \
    });                                                                                            \
    REPEAT(ROWS, r, row_sums[r] = ROW_SUMS ? dot4((word) ^ FLIP, 0x01010101, row_sums[r]) : 0)

#define WEIGHTS(k, word)                                                                           \
    (&AT(const uint4, b, first_weight + 32 * (q * p.padded_depth + (k))))[8 * word]

#define REQUANTIZE(sum) requantize((sum) + channels.start, channels, stage)
#define STORE_ROW(r, value)                                                                        \
    if (r < tile.rows && column < p.columns)                                                       \
    finish_requantized(output, residual + residual_at(p, batch, tile.row + r, column),             \
                       output_at(p, batch, tile.row + r, column), p.columns - column, value,       \
                       channels, stage)
#define FINISH_ROW(r, sum) STORE_ROW(r, REQUANTIZE(sum))

__kernel void gemm_dot(__global uchar *output, const __global uchar *a, const __global uint4 *b,
                       const __global int *table, const __global uchar *residual, struct product p,
                       struct stage stage, const __global uchar *padding COUNT_PARAMETER)
{
    uint batch = get_global_id(2), across = get_global_id(0), panel = across / 8 * PANELS;
    int column = 32 * panel + across % 8 * 4;
    struct tile tile = tile_of(p, 4 * STEP);
    if (!SPLIT && (tile.rows <= 0 || column >= p.columns || IS_SKIPPED(p, tile.row)))
        return;
    if (IS_UNWANTED(p, tile.row))
        tile.channels = 0;
    uint first_weight = (batch * p.padded_columns + 32 * panel) * p.padded_depth + across % 8 * 16 +
                        32 * tile.first;

    FIND_ROWS(places);
    int4 sums[ROWS][PANELS];
    int row_sums[ROWS];
    REPEAT(ROWS, r, {
        row_sums[r] = 0;
        REPEAT(PANELS, q, sums[r][q] = 0);
    });
    FOR_EACH_TAP (tap, p) {
        FIND_RUNS(runs, places);
#if PTX
        // NVIDIA has the registers to load each step during the one before it, and does best with
        // pointers that step.
        const __global step_words *from[ROWS];
        const __global uint4 *columns_from[PANELS];
        step_words next_words[ROWS];
        uint4 next_weights[STEP][PANELS];
        REPEAT(ROWS, r, from[r] = &IN_RUN(step_words, runs[r], 0));
        REPEAT(PANELS, q, columns_from[q] = &WEIGHTS(0, 0));
#define LOAD_NEXT(i)                                                                               \
    REPEAT(ROWS, r, next_words[r] = from[r][i]);                                                   \
    REPEAT(STEP, w, REPEAT(PANELS, q, next_weights[w][q] = columns_from[q][8 * (STEP * (i) + w)]))
        int steps = tile.channels / (4 * STEP);
        if (steps) {
            LOAD_NEXT(0);
#pragma unroll 2
            for (int i = 1; i < steps; i++) {
                step_words words[ROWS];
                uint4 weights[STEP][PANELS];
                REPEAT(ROWS, r, words[r] = next_words[r]);
                REPEAT(STEP, w, REPEAT(PANELS, q, weights[w][q] = next_weights[w][q]));
                LOAD_NEXT(i);
                REPEAT(STEP, w, MULTIPLY(OF_STEP(words[r], w), weights[w][q]));
            }
            REPEAT(STEP, w, MULTIPLY(OF_STEP(next_words[r], w), next_weights[w][q]));
        }
#else
        for (uint k = 0; k < tile.channels; k += 4 * STEP) {
            step_words words[ROWS];
            REPEAT(ROWS, r, words[r] = IN_RUN(step_words, runs[r], k));
            REPEAT(STEP, w, MULTIPLY(OF_STEP(words[r], w), WEIGHTS(k, w)));
        }
#endif
        first_weight += 32 * p.channels;
    }
    REPEAT(ROWS, r, REPEAT(PANELS, q, sums[r][q] -= row_sums[r] * p.b_zero_point));

#if SPLIT
    struct channels channels = load_channels(table, batch * p.padded_columns + column, stage);
    ADD_UP_PARTS(int4, sums[r][0], FINISH_ROW);
#else
    REPEAT(PANELS, q, {
        struct channels channels = load_channels(table, batch * p.padded_columns + column, stage);
        REPEAT(ROWS, r, sums[r][q] = REQUANTIZE(sums[r][q]));
        REPEAT(ROWS, r, STORE_ROW(r, sums[r][q]));
        column += 32;
    });
#endif
}

// Square depthwise kernels of F32 on AVX2 and AVX-512, at STRIDE 1 or 2. A walk takes a segment of
// one output row, a vector of channels at a time. It loads each input column once, and adds it to
// every output that it touches. A dilated row is several plain ones, interleaved.
#pragma once

#include "kernels/linear/depthwise.h"

#define PENDING ((SIZE + STRIDE - 1) / STRIDE)

struct walk {
    const __global float *rows[SIZE];
    bool exists[SIZE];
    uint x; // wraps in the left padding
    int valid;
    values filter[SIZE][SIZE];
    values sums[PENDING]; // of unfinished outputs, the oldest first
};

// Takes in the next input column, which is column `position` of the oldest output's window.
INLINE void step_right(struct walk *walk, int position, bool is_whole, struct depthwise d)
{
    if (position % STRIDE == 0)
        walk->sums[position / STRIDE] = 0;
    UNROLL
    for (int i = 0; i < SIZE; i++) {
        if (walk->x >= (uint)d.width || !(is_whole || walk->exists[i]))
            continue;
        const values pixel =
            load_reals(walk->rows[i] + walk->x * d.channels, is_whole ? LANES : walk->valid);
        UNROLL
        for (int output = 0; output < PENDING; output++)
            if (position >= output * STRIDE)
                walk->sums[output] += pixel * walk->filter[i][position - output * STRIDE];
    }
    walk->x += d.dilation_x;
}

// `is_whole` promises that every row and lane exists.
INLINE void walk_segment(struct walk *walk, __global float *restrict output, int count, values bias,
                         bool is_whole, struct depthwise d, struct real_stage stage)
{
    UNROLL
    for (int position = 0; position < SIZE - STRIDE; position++)
        step_right(walk, position, is_whole, d);
#pragma clang loop unroll(disable)
    for (int i = 0; i < count; i++, output += (uint)d.dilation_x * d.channels) {
        UNROLL
        for (int position = SIZE - STRIDE; position < SIZE; position++)
            step_right(walk, position, is_whole, d);
        store_reals(output, is_whole ? LANES : walk->valid,
                    FINISH_FILTER(walk->sums[0] + bias, stage));
        UNROLL
        for (int j = 1; j < PENDING; j++)
            walk->sums[j - 1] = walk->sums[j];
    }
}

// `output` is the segment's first pixel, and `input` its image. The kernel first defines
// FINISH_FILTER, the output stage.
INLINE void filter_segment(__global float *restrict output, const __global float *restrict input,
                           const __global values *weights, int first_x, int output_y, int count,
                           struct depthwise d, struct real_stage stage)
{
    struct walk walk;
    UNROLL
    for (int i = 0; i < SIZE; i++) {
        const uint y = (uint)output_y * STRIDE - d.top + (uint)i * d.dilation_y;
        walk.exists[i] = y < (uint)d.height;
        walk.rows[i] = input + (walk.exists[i] ? y : 0) * d.width * d.channels;
    }

    for (int channel = 0; channel < d.channels; channel += LANES, weights += 1 + SIZE * SIZE) {
        walk.x = (uint)first_x * STRIDE - d.left;
        walk.valid = d.channels - channel;
        UNROLL
        for (int i = 0; i < SIZE * SIZE; i++)
            walk.filter[i / SIZE][i % SIZE] = weights[1 + i];
        if (walk.exists[0] && walk.exists[SIZE - 1] && walk.valid >= LANES)
            walk_segment(&walk, output + channel, count, weights[0], true, d, stage);
        else
            walk_segment(&walk, output + channel, count, weights[0], false, d, stage);
        UNROLL
        for (int i = 0; i < SIZE; i++)
            walk.rows[i] += LANES;
    }
}

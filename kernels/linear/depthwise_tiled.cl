// Square depthwise kernels at STRIDE 1 or 2. An item takes one vector of channels, COLUMNS pixels
// wide, down a strip of rows. A dilated convolution is several plain ones, interleaved; the host
// allows it at stride 1.
#include "kernels/linear/depthwise_rows.h"

// How many rows are loaded before they are needed. A phone's GPU has no registers for them.
#if PTX && USE_DOT
#define AHEAD STRIDE
#else
#define AHEAD 0
#endif

struct walk {
    long offset; // outside the image while the window is
    uint y;
    long pixel_step, row_step;
    bool inside[PIXELS];
    int valid;
    pixel rows[AHEAD + 1][PIXELS];
    struct strip strip;
};

INLINE void load_row(struct walk *walk, const __global element *input, int slot, struct depthwise d)
{
    const __global element *from = input + walk->offset;
    UNROLL
    for (int i = 0; i < PIXELS; i++, from += walk->pixel_step)
        walk->rows[slot][i] =
            load_pixel(from, walk->inside[i] & (walk->y < (uint)d.height), walk->valid, d);
    walk->offset += walk->row_step;
    walk->y += d.dilation_y;
}

// Takes in the next input row, which is row `position` of the oldest output's window.
INLINE void step_down(struct walk *walk, const __global element *input, int position, values start,
                      struct depthwise d)
{
    load_row(walk, input, AHEAD, d);
    struct input_row row = input_row_of(walk->rows[0], d);
    strip_add(&walk->strip, &row, position, start);
    UNROLL
    for (int i = 0; i < AHEAD * PIXELS; i++)
        walk->rows[i / PIXELS][i % PIXELS] = walk->rows[i / PIXELS + 1][i % PIXELS];
}

__kernel void depthwise_tiled(__global element *restrict output,
                              const __global element *restrict input,
                              const __global packed_weights *weights, const __global int *table,
                              struct depthwise d, output_stage stage, const __global int *wanted)
{
    if (is_past_count(d, wanted))
        return;
    uint tile = (uint)get_global_id(0) / d.vectors;
    int vector = (uint)get_global_id(0) - tile * d.vectors, image = get_global_id(2);
    int output_x = first_of_tile(tile, COLUMNS, d.dilation_x);
    int output_y = first_of_tile(get_global_id(1), d.strip_rows, d.dilation_y);
    if (output_x >= d.output_width || output_y >= d.output_height)
        return;
    int channel = vector * LANES;

    weights += vector * (FIRST_WEIGHT + SIZE * SIZE);
    struct channels channels = LOAD_CHANNELS(weights, table, channel, stage);
    struct walk walk;
    UNROLL
    for (int i = 0; i < SIZE; i++)
        walk.strip.filter[i] = load_filter_row(weights + FIRST_WEIGHT + SIZE * i, d);

    long x = (long)output_x * STRIDE - d.left, y = (long)output_y * STRIDE - d.top;
    walk.y = (uint)y;
    walk.offset = ((image * d.height + y) * d.width + x) * d.channels + channel;
    walk.pixel_step = (long)d.dilation_x * d.channels;
    walk.row_step = (long)d.dilation_y * d.width * d.channels;
    walk.valid = d.channels - channel;
    UNROLL
    for (int i = 0; i < PIXELS; i++)
        walk.inside[i] = (uint)x + (uint)i * d.dilation_x < (uint)d.width;

    UNROLL
    for (int slot = 0; slot < AHEAD; slot++)
        load_row(&walk, input, slot, d);

    UNROLL
    for (int position = 0; position < SIZE - STRIDE; position++)
        step_down(&walk, input, position, channels.start, d);

    uint to =
        ((image * d.output_height + output_y) * d.output_width + output_x) * d.channels + channel;
    int end = min(output_y + d.strip_rows * d.dilation_y, d.output_height);
    for (; output_y < end; output_y += d.dilation_y) {
        UNROLL
        for (int position = SIZE - STRIDE; position < SIZE; position++)
            step_down(&walk, input, position, channels.start, d);
        UNROLL
        for (int c = 0; c < COLUMNS; c++) {
            values sums = strip_take(&walk.strip, c);
            if (c == 0 || output_x + c * d.dilation_x < d.output_width)
                FINISH(output, to + c * (uint)walk.pixel_step, walk.valid, sums, channels, stage);
        }
        to += (uint)d.dilation_y * d.output_width * d.channels;
    }
}

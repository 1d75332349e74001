// Square depthwise kernels at STRIDE 1 or 2. An item takes one vector of channels, COLUMNS pixels
// wide, down a strip of rows. It loads each input row once and adds it to every output row that it
// touches. A dilated convolution is several plain ones, interleaved; the host allows it at
// stride 1.
#include "kernels/linear/depthwise_rows.h"

#define PENDING ((SIZE + STRIDE - 1) / STRIDE)

struct walk {
    uint offset, y;
    uint pixel_step, row_step;
    bool inside[PIXELS];
    int valid;
    struct filter_row filter[SIZE];
    values sums[PENDING][COLUMNS]; // of unfinished output rows, the oldest first
};

// Takes in the next input row, which is row `position` of the oldest output's window.
INLINE void step_down(struct walk *walk, const __global element *input, int position, values start,
                      struct depthwise d)
{
    pixel pixels[PIXELS];
    UNROLL for (int i = 0; i < PIXELS; i++) pixels[i] =
        load_pixel(input + (walk->offset + i * walk->pixel_step),
                   walk->inside[i] & (walk->y < (uint)d.height), walk->valid, d);
    walk->offset += walk->row_step;
    walk->y += d.dilation_y;
    struct input_row row = input_row_of(pixels, d);
    UNROLL for (int i = 0; i < PENDING * COLUMNS; i++)
    {
        int tap = position - i / COLUMNS * STRIDE;
        values *sum = &walk->sums[i / COLUMNS][i % COLUMNS];
        if (tap >= 0)
            *sum = accumulate(tap ? *sum : start, &row, &walk->filter[tap], i % COLUMNS);
    }
}

// The first of `count` outputs, `dilation` apart, that make up a tile.
INLINE int tile_start(uint tile, int count, uint dilation)
{
    return dilation == 1 ? tile * count : tile / dilation * dilation * count + tile % dilation;
}

__kernel void depthwise_tiled(__global element *restrict output,
                              const __global element *restrict input,
                              const __global packed_weights *weights, const __global int *table,
                              struct depthwise d, struct stage stage)
{
    uint tile = (uint)get_global_id(0) / d.vectors;
    int vector = (uint)get_global_id(0) - tile * d.vectors, image = get_global_id(2);
    int output_x = tile_start(tile, COLUMNS, d.dilation_x);
    int output_y = tile_start(get_global_id(1), d.strip_rows, d.dilation_y);
    if (output_x >= d.output_width || output_y >= d.output_height)
        return;
    int channel = vector * LANES;

    weights += vector * (FIRST_WEIGHT + SIZE * SIZE);
    struct channels channels = LOAD_CHANNELS(weights, table, channel, stage);
    struct walk walk;
    UNROLL for (int i = 0; i < SIZE; i++) walk.filter[i] =
        load_filter_row(weights + FIRST_WEIGHT + SIZE * i, d);

    uint x = output_x * STRIDE - d.left;
    walk.y = output_y * STRIDE - d.top;
    walk.offset = ((image * d.height + walk.y) * d.width + x) * d.channels + channel;
    walk.pixel_step = (uint)d.dilation_x * d.channels;
    walk.row_step = (uint)d.dilation_y * d.width * d.channels;
    walk.valid = d.channels - channel;
    UNROLL for (int i = 0; i < PIXELS; i++) walk.inside[i] = x + i * d.dilation_x < (uint)d.width;

    UNROLL for (int position = 0; position < SIZE - STRIDE; position++)
        step_down(&walk, input, position, channels.start, d);

    uint to =
        ((image * d.output_height + output_y) * d.output_width + output_x) * d.channels + channel;
    int end = min(output_y + d.strip_rows * d.dilation_y, d.output_height);
    for (; output_y < end; output_y += d.dilation_y) {
        UNROLL for (int position = SIZE - STRIDE; position < SIZE; position++)
            step_down(&walk, input, position, channels.start, d);
        UNROLL for (int c = 0; c < COLUMNS; c++)
        {
            if (c == 0 || output_x + c * d.dilation_x < d.output_width)
                FINISH(output, to + c * walk.pixel_step, walk.valid, walk.sums[0][c], channels,
                       stage);
            UNROLL for (int i = 1; i < PENDING; i++) walk.sums[i - 1][c] = walk.sums[i][c];
        }
        to += (uint)d.dilation_y * d.output_width * d.channels;
    }
}

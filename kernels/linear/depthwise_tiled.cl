// 3x3 depthwise convolution at STRIDE 1 or 2. An item takes one vector of channels, COLUMNS pixels
// wide, down a strip of rows. It loads each input row once and adds it to every output row that it
// touches. A dilated convolution is several plain ones, interleaved; the host allows it at
// stride 1.
#include "kernels/linear/depthwise.h"

#define PIXELS (COLUMNS + 2)

// Walks down the input.
struct cursor {
    uint offset, y;
    uint pixel_step, row_step;
    bool inside[PIXELS];
    int valid;
};

#if USE_DOT
// A word holds one channel of four neighbouring pixels, so a kernel row is one dot product.

struct filter_row {
    uint4 columns[COLUMNS];
};
struct input_row {
    uint4 channels;
    int4 zero_point_share[COLUMNS];
};

INLINE struct filter_row load_filter_row(const __global packed_weights *weights, struct depthwise d)
{
    const __global uint *taps = (const __global uint *)weights;
    struct filter_row row;
    UNROLL for (int c = 0; c < COLUMNS; c++) row.columns[c] =
        transpose_bytes((uint4)(taps[0], taps[1], taps[2], 0)) << 8 * c;
    return row;
}

INLINE struct input_row load_row(const __global element *input, const struct cursor *at,
                                 struct depthwise d)
{
    uint words[4] = {0, 0, 0, 0};
    UNROLL for (int i = 0; i < PIXELS; i++)
    {
        bool inside = at->inside[i] & (at->y < (uint)d.height);
        words[i] =
            (inside ? as_uint(load_bytes(input + (at->offset + i * at->pixel_step), at->valid))
                    : d.fill) ^
            d.flip;
    }
    struct input_row row;
    row.channels = transpose_bytes((uint4)(words[0], words[1], words[2], words[3]));
    UNROLL for (int c = 0; c < COLUMNS; c++) row.zero_point_share[c] =
        ROW_SUMS ? dot4_lanes(row.channels, (uint4)(0x010101 << 8 * c), 0) * d.weight_zero_point
                 : (int4)0;
    return row;
}

INLINE values accumulate(values sum, const struct input_row *row, const struct filter_row *filter,
                         int column)
{
    return dot4_lanes(row->channels, filter->columns[column], sum - row->zero_point_share[column]);
}

#else

struct filter_row {
    values taps[3];
};
struct input_row {
    values pixels[PIXELS];
};

INLINE struct filter_row load_filter_row(const __global packed_weights *weights, struct depthwise d)
{
    struct filter_row row;
    UNROLL for (int i = 0; i < 3; i++) row.taps[i] = unpack_weights(weights[i], d);
    return row;
}

INLINE struct input_row load_row(const __global element *input, const struct cursor *at,
                                 struct depthwise d)
{
    struct input_row row;
    UNROLL for (int i = 0; i < PIXELS; i++)
    {
        bool inside = at->inside[i] & (at->y < (uint)d.height);
        row.pixels[i] = inside ? load_input(input + (at->offset + i * at->pixel_step), at->valid, d)
                               : padding(d);
    }
    return row;
}

INLINE values accumulate(values sum, const struct input_row *row, const struct filter_row *filter,
                         int column)
{
    UNROLL for (int i = 0; i < 3; i++) sum += multiply(row->pixels[column + i], filter->taps[i]);
    return sum;
}

#endif

INLINE struct input_row next_row(const __global element *input, struct cursor *at,
                                 struct depthwise d)
{
    struct input_row row = load_row(input, at, d);
    at->offset += at->row_step;
    at->y += d.dilation_y;
    return row;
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

    weights += vector * (FIRST_WEIGHT + 9);
    struct channels channels = LOAD_CHANNELS(weights, table, channel, stage);
    struct filter_row filter[3];
    UNROLL for (int i = 0; i < 3; i++) filter[i] =
        load_filter_row(weights + FIRST_WEIGHT + 3 * i, d);

    struct cursor at;
    uint x = output_x * STRIDE - d.left;
    at.y = output_y * STRIDE - d.top;
    at.offset = ((image * d.height + at.y) * d.width + x) * d.channels + channel;
    at.pixel_step = (uint)d.dilation_x * d.channels;
    at.row_step = (uint)d.dilation_y * d.width * d.channels;
    at.valid = d.channels - channel;
    UNROLL for (int i = 0; i < PIXELS; i++) at.inside[i] = x + i * d.dilation_x < (uint)d.width;

    // `older` has had two of its rows and `newer` one.
    values older[COLUMNS], newer[COLUMNS];
    struct input_row row = next_row(input, &at, d);
    UNROLL for (int c = 0; c < COLUMNS; c++) newer[c] =
        accumulate(channels.start, &row, &filter[0], c);
#if STRIDE == 1
    row = next_row(input, &at, d);
    UNROLL for (int c = 0; c < COLUMNS; c++)
    {
        older[c] = accumulate(newer[c], &row, &filter[1], c);
        newer[c] = accumulate(channels.start, &row, &filter[0], c);
    }
#endif

    uint to =
        ((image * d.output_height + output_y) * d.output_width + output_x) * d.channels + channel;
    int end = min(output_y + d.strip_rows * d.dilation_y, d.output_height);
    for (; output_y < end; output_y += d.dilation_y) {
#if STRIDE == 2
        row = next_row(input, &at, d);
        older[0] = accumulate(newer[0], &row, &filter[1], 0);
#endif
        row = next_row(input, &at, d);
        UNROLL for (int c = 0; c < COLUMNS; c++)
        {
            values sum = accumulate(older[c], &row, &filter[2], c);
#if STRIDE == 1
            older[c] = accumulate(newer[c], &row, &filter[1], c);
#endif
            newer[c] = accumulate(channels.start, &row, &filter[0], c);
            if (c == 0 || output_x + d.dilation_x < d.output_width)
                FINISH(output, to + c * at.pixel_step, at.valid, sum, channels, stage);
        }
        to += (uint)d.dilation_y * d.output_width * d.channels;
    }
}

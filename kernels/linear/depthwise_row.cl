// Square depthwise kernels at STRIDE 1 or 2, in the few registers of a phone's GPU. An item takes
// four channels of COLUMNS outputs in one row, and holds one row of the window at a time. With
// USE_DOT, SIZE is 5, and each row of the weights is two words for each channel.
#include "kernels/linear/depthwise.h"

#define PIXELS ((COLUMNS - 1) * STRIDE + SIZE)

#if USE_DOT
typedef uint4 weight_vector;
#define WEIGHT_VECTORS (2 * SIZE)

// Moves eight bytes up by a few, in each lane. It gives the low word or the high one.
INLINE uint4 moved_up(uint4 low, uint4 high, uint bytes, bool gives_high)
{
    uint digits = 0x7654 - 0x1111 * bytes;
    return gives_high
               ? (uint4)(pick_bytes(low.x, high.x, digits), pick_bytes(low.y, high.y, digits),
                         pick_bytes(low.z, high.z, digits), pick_bytes(low.w, high.w, digits))
               : low << 8 * bytes;
}

INLINE int4 add_window(int4 sum, uint4 left, uint4 right, uint4 low, uint4 high, uint start)
{
    sum = dot4_lanes(left, moved_up(low, high, start, false), sum);
    return dot4_lanes(right, moved_up(low, high, start, true), sum);
}
#else
typedef packed_weights weight_vector;
#define WEIGHT_VECTORS (FIRST_WEIGHT + SIZE * SIZE)
#endif

__kernel void depthwise_row(__global element *restrict output,
                            const __global element *restrict input,
                            const __global weight_vector *weights, const __global int *table,
                            struct depthwise d, output_stage stage, const __global int *wanted)
{
    if (is_past_count(d, wanted))
        return;
    uint tile = (uint)get_global_id(0) / d.vectors, image = get_global_id(2);
    uint vector = (uint)get_global_id(0) - tile * d.vectors, channel = 4 * vector;
    uint output_x = first_of_tile(tile, COLUMNS, d.dilation_x), output_y = get_global_id(1);
    if (output_x >= d.output_width || output_y >= d.output_height)
        return;
    weights += vector * WEIGHT_VECTORS;
    int valid = d.channels - channel;
    values sums[COLUMNS];
    {
        struct channels channels = LOAD_CHANNELS(weights, table, channel, stage);
        REPEAT(COLUMNS, c, sums[c] = channels.start);
    }

    const __global weight_vector *filter = weights + FIRST_WEIGHT;
    uint y = output_y * STRIDE - d.top, first_x = output_x * STRIDE - d.left;
#pragma nounroll
    for (int left = d.kernel_height; left; left--, y += d.dilation_y) {
        uint first = ((image * d.height + y) * d.width + first_x) * d.channels + channel;
#define IS_INSIDE(i) ((y < (uint)d.height) & (first_x + (uint)i * d.dilation_x < (uint)d.width))
#define PIXEL(i)                                                                                   \
    &AT(const element, input,                                                                      \
        (IS_INSIDE(i) ? first + (uint)i * d.dilation_x * d.channels : channel) *                   \
            (uint)sizeof(element))
#if USE_DOT
        uchar4 pixels[8];
        REPEAT(8, i, {
            uint word = i < PIXELS ? as_uint(load_bytes(PIXEL(i), valid)) : 0;
            pixels[i] = as_uchar4(i < PIXELS ? (IS_INSIDE(i) ? word : d.fill) ^ FLIP : 0);
        });
        uint4 low = BY_CHANNEL(pixels[0], pixels[1], pixels[2], pixels[3]);
        uint4 high = BY_CHANNEL(pixels[4], pixels[5], pixels[6], pixels[7]);
        uint centring = (uchar)-d.weight_zero_point;
        REPEAT(COLUMNS, c, {
            sums[c] = add_window(sums[c], low, high, filter[0], filter[1], c * STRIDE);
            if (WEIGHT_ZERO_POINT)
                sums[c] =
                    add_window(sums[c], low, high, centring * 0x01010101, centring, c * STRIDE);
        });
        filter += 2;
#else
        values taps[SIZE];
        REPEAT(SIZE, i, taps[i] = unpack_weights(filter[i], d));
        REPEAT(
            8, i, if (i < PIXELS) {
                values pixel = load_input(PIXEL(i), valid, d);
                pixel = IS_INSIDE(i) ? pixel : padding(d);
                REPEAT(COLUMNS, c, {
                    enum { tap = i - c * STRIDE, is_used = tap >= 0 && tap < SIZE };
                    if (is_used)
                        sums[c] += multiply(pixel, taps[is_used ? tap : 0]);
                });
            });
        filter += SIZE;
#endif
    }

    struct channels channels = LOAD_CHANNELS(weights, table, channel, stage);
    uint to =
        ((image * d.output_height + output_y) * d.output_width + output_x) * d.channels + channel;
    REPEAT(COLUMNS, c, {
        if (output_x + (uint)c * d.dilation_x < d.output_width)
            FINISH(output, to + (uint)c * d.dilation_x * d.channels, valid, sums[c], channels,
                   stage);
    });
}

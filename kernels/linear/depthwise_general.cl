// Any depthwise convolution. An item computes one vector of channels for COLUMNS pixels of a row.
#include "kernels/linear/depthwise.h"

// With MULTIPLIES, neighbouring output channels read the same input channel.
INLINE values load_channels_of(const __global element *pixel, int channel, int valid,
                               struct depthwise d)
{
#if MULTIPLIES
    const uint multiplier = d.output_channels / d.channels;
#define OWN_CHANNEL(i) load_one(pixel + (channel + min(i, valid - 1)) / multiplier, d)
    return (values)(EACH_LANE(OWN_CHANNEL));
#else
    return load_input(pixel + channel, valid, d);
#endif
}

__kernel void depthwise_general(__global element *restrict output,
                                const __global element *restrict input,
                                const __global packed_weights *weights, const __global int *table,
                                struct depthwise d, output_stage stage, const __global int *wanted)
{
    if (is_past_count(d, wanted))
        return;
    int vector = (uint)get_global_id(0) % d.vectors,
        output_x = (uint)get_global_id(0) / d.vectors * COLUMNS;
    int output_y = get_global_id(1), image = get_global_id(2);
    if (output_x >= d.output_width || output_y >= d.output_height)
        return;
    int channel = vector * LANES, valid = d.output_channels - channel;
    // The padding reads this and drops it. The input would not do, since it may be empty.
    const __global element *anything = (const __global element *)weights;
    weights += vector * (FIRST_WEIGHT + d.kernel_height * d.kernel_width);
    struct channels channels = LOAD_CHANNELS(weights, table, channel, stage);
    weights += FIRST_WEIGHT;

    values sums[COLUMNS];
    int lefts[COLUMNS];
    UNROLL
    for (int c = 0; c < COLUMNS; c++) {
        sums[c] = channels.start;
        lefts[c] = min(output_x + c, d.output_width - 1) * d.stride_x - d.left;
    }
    for (int row = 0; row < d.kernel_height; row++) {
        uint y = output_y * d.stride_y - d.top + row * d.dilation_y;
        uint line = (image * d.height + y) * d.width;
        for (int column = 0; column < d.kernel_width; column++) {
            values weight = unpack_weights(*weights++, d);
            REPEAT(COLUMNS, c, {
                uint x = lefts[c] + column * d.dilation_x;
                bool inside = (y < (uint)d.height) & (x < (uint)d.width);
                // Without a branch, a GPU waits for all these loads at once.
                const values tap = load_channels_of(
                    inside ? input + (line + x) * d.channels : anything, channel, valid, d);
                sums[c] += multiply(inside ? tap : padding(d), weight);
            });
        }
    }
    int pixel = (image * d.output_height + output_y) * d.output_width + output_x;
    REPEAT(COLUMNS, c, {
        if (output_x + c < d.output_width)
            FINISH(output, (pixel + c) * d.output_channels + channel, valid, sums[c], channels,
                   stage);
    });
}

// 3 by 3 depthwise kernels on a dot product, at STRIDE 1 or 2, in the few registers of a phone's
// GPU. An item takes four channels of one column, down a strip of rows. The weights are a word for
// each row and channel.
#include "kernels/linear/depthwise.h"

// Sets `taps` to a word for each channel, of the next row's three pixels.
#define NEXT_ROW()                                                                                 \
    do {                                                                                           \
        bool is_inside = y < (uint)d.height;                                                       \
        uint row = is_inside ? offset : 0;                                                         \
        uchar4 pixels[3];                                                                          \
        REPEAT(3, i, {                                                                             \
            uint word = as_uint(load_bytes(&AT(const uchar, input, row + across[i]), valid));      \
            pixels[i] = as_uchar4((is_inside ? word : d.fill) ^ FLIP);                             \
        });                                                                                        \
        y += d.dilation_y;                                                                         \
        offset += d.row_step;                                                                      \
        taps = BY_CHANNEL(pixels[0], pixels[1], pixels[2], (uchar4)0);                             \
    } while (0)

// Adds those as row i of a window.
#define ADD_ROW(sums, i)                                                                           \
    dot4_lanes(taps, filter[i], WEIGHT_ZERO_POINT ? dot4_lanes(taps, (uint4)centring, sums) : sums)

__kernel void depthwise_column(__global uchar *restrict output,
                               const __global uchar *restrict input, const __global uint4 *weights,
                               const __global int *table, struct depthwise d, struct stage stage,
                               const __global int *wanted)
{
    if (is_past_count(d, wanted))
        return;
    uint output_x = (uint)get_global_id(0) / d.vectors, image = get_global_id(2);
    uint vector = (uint)get_global_id(0) - output_x * d.vectors, channel = 4 * vector;
    int output_y = first_of_tile(get_global_id(1), d.strip_rows, d.dilation_y);
    if (output_x >= d.output_width || output_y >= d.output_height)
        return;
    struct channels channels = load_channels(table, channel, stage);
    uint4 filter[3];
    uint across[3], existing = 0, centring = (uchar)-d.weight_zero_point * 0x010101;
    REPEAT(3, i, {
        uint x = output_x * STRIDE - d.left + (uint)i * d.dilation_x;
        filter[i] = AT(const uint4, weights, 48 * vector + 16 * i);
        existing |= x < (uint)d.width ? 0xff << 8 * i : 0;
        across[i] = (x < (uint)d.width ? x : 0) * d.channels + channel;
    });
    // Columns in the padding give the same all the way down.
    uint4 taps = (d.fill ^ FLIP) & ~existing;
    REPEAT(3, i, {
        channels.start = ADD_ROW(channels.start, i);
        filter[i] &= existing;
    });
    centring &= existing;

    uint y = (uint)output_y * STRIDE - d.top, line = (uint)d.width * d.channels;
    uint offset = (image * d.height + y) * line;
    int valid = d.channels - channel;

    // Of the outputs that have had one row, and two.
    int4 begun, nearly;
    NEXT_ROW();
    begun = ADD_ROW(channels.start, 0);
    if (STRIDE == 1) {
        NEXT_ROW();
        nearly = ADD_ROW(begun, 1);
        begun = ADD_ROW(channels.start, 0);
    }
    uint to =
        ((image * d.output_height + output_y) * d.output_width + output_x) * d.channels + channel;
    for (int left = min(d.strip_rows, (d.output_height - output_y - 1) / d.dilation_y + 1); left;
         left--, to += d.output_row_step) {
        if (STRIDE == 2) {
            NEXT_ROW();
            nearly = ADD_ROW(begun, 1);
        }
        NEXT_ROW();
        int4 sums = ADD_ROW(nearly, 2);
        if (STRIDE == 1)
            nearly = ADD_ROW(begun, 1);
        begun = ADD_ROW(channels.start, 0);
        finish(output, 0, to, valid, sums, channels, stage);
    }
}

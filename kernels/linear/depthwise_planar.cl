// Square depthwise kernels on NCHW, at STRIDE 1 or 2. An item takes four neighbouring outputs down
// a strip of one plane, so its lanes are pixels, and four taps are neighbouring bytes already.
#include "kernels/linear/depthwise_rows.h"

#define SPAN (3 * STRIDE + SIZE)
#define WORDS ((SPAN + 3) / 4)

// SPAN bytes of a row from x on, which wraps in the left padding. The rest are of no account.
INLINE void load_span(uint words[WORDS + 1], const __global uchar *input, uint row, uint x,
                      bool row_exists, struct depthwise d)
{
#if ALIGNED
    uint skew = x % 4;
    x -= skew;
    UNROLL for (int i = 0; i <= WORDS; i++, x += 4) words[i] =
        ((4 * i < SPAN + 3) & row_exists & (x < (uint)d.width))
            ? *(const __global uint *)(input + (row + x))
            : d.fill;
    UNROLL for (int i = 0; i < WORDS; i++) words[i] =
        (uint)(upsample(words[i + 1], words[i]) >> 8 * skew) ^ d.flip;
#else
    uchar bytes[4 * WORDS + 4] = {0};
    const __global uchar *from = input + (int)(row + x);
    UNROLL for (int i = 0; i < SPAN; i++) bytes[i] =
        (row_exists & (x + i < (uint)d.width)) ? from[i] : (uchar)d.fill;
    UNROLL for (int i = 0; i <= WORDS; i++) words[i] = as_uint(vload4(i, bytes)) ^ d.flip;
#endif
}

INLINE uint window_at(const uint words[WORDS + 1], int byte)
{
    return byte % 4 ? pick_bytes(words[byte / 4], words[byte / 4 + 1], 0x3210 + byte % 4 * 0x1111)
                    : words[byte / 4];
}

// Takes in input row y, which is row `position` of the oldest output's window.
INLINE void step_down(struct strip *strip, const __global uchar *input, uint plane, uint x, uint y,
                      int position, int4 start, struct depthwise d)
{
    uint words[WORDS + 1];
    load_span(words, input, (plane * d.height + y) * d.width, x, y < (uint)d.height, d);
    struct input_row row;
    UNROLL for (int g = 0; g < GROUPS; g++) row.taps[0][g] =
        (uint4)(window_at(words, 4 * g), window_at(words, 4 * g + STRIDE),
                window_at(words, 4 * g + 2 * STRIDE), window_at(words, 4 * g + 3 * STRIDE));
    row.zero_point_share[0] = zero_point_share(row.taps[0], d);
    strip_add(strip, &row, position, start);
}

// Here d.vectors counts the items across a row. The weights are [channel][tap].
__kernel void depthwise_planar(__global uchar *restrict output,
                               const __global uchar *restrict input, const __global uchar *weights,
                               const __global int *table, struct depthwise d, struct stage stage)
{
    uint item = get_global_id(0), line = item / d.vectors;
    uint strips = (d.output_height - 1) / d.strip_rows + 1, channel = line / strips;
    if (channel >= d.channels)
        return;
    int output_x = 4 * (item - line * d.vectors),
        output_y = (line - channel * strips) * d.strip_rows;
    uint plane = (uint)get_global_id(2) * d.channels + channel;

    table += channel;
    struct channels channels = {(int4)table[0], (int4)table[stage.plane],
                                (int4)table[2 * stage.plane], (int4)table[3 * stage.plane]};
    struct strip strip;
    weights += channel * SIZE * SIZE;
    UNROLL for (int i = 0; i < SIZE; i++)
    {
        uint taps[GROUPS] = {0};
        UNROLL for (int j = 0; j < SIZE; j++) taps[j / 4] |= (uint)weights[SIZE * i + j]
                                                             << j % 4 * 8;
        UNROLL for (int g = 0; g < GROUPS; g++) strip.filter[i].taps[g] = taps[g];
    }

    uint x = (uint)output_x * STRIDE - d.left, y = (uint)output_y * STRIDE - d.top;
    UNROLL for (int position = 0; position < SIZE - STRIDE; position++)
        step_down(&strip, input, plane, x, y++, position, channels.start, d);
    uint to = (plane * d.output_height + output_y) * d.output_width + output_x;
    for (int left = min(d.strip_rows, d.output_height - output_y); left; left--) {
        UNROLL for (int position = SIZE - STRIDE; position < SIZE; position++)
            step_down(&strip, input, plane, x, y++, position, channels.start, d);
        finish(output, 0, to, d.output_width - output_x, strip_take(&strip, 0), channels, stage);
        to += d.output_width;
    }
}

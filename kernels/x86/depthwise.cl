// Square depthwise kernels on AVX2, at STRIDE 1 or 2. An item takes a SEGMENT of one output row,
// sixteen channels at a time. It loads each input column once, pairs its rows for multiply_pairs,
// and adds it to every output that it touches. A dilated row is several plain ones, interleaved.
// With MULTIPLIED, several outputs come of each input channel.
#include "kernels/linear/depthwise.h"
#include "kernels/x86/sixteen.h"
#include "kernels/x86/sources.h"

#define PAIRS ((SIZE + 1) / 2)
#define PENDING ((SIZE + STRIDE - 1) / STRIDE)

struct walk {
    const __global uchar *rows[SIZE];
    uint x;       // wraps in the left padding
    char16 picks; // the input channel of each lane
    short16 filter[SIZE][PAIRS][2];
    int8 sums[PENDING][2]; // of unfinished outputs, the oldest first
};

// Takes in the next input column, which is column `position` of the oldest output's window.
INLINE void step_right(struct walk *walk, int position, const struct channels channels[2],
                       struct depthwise d)
{
    short16 pixels[2 * PAIRS] = {0};
    if (walk->x < (uint)d.width) {
        UNROLL
        for (int i = 0; i < SIZE; i++) {
            const char16 bytes =
                LOAD_VECTOR(__global, char16, walk->rows[i] + walk->x * d.channels);
            pixels[i] =
                centred(MULTIPLIED ? __builtin_ia32_pshufb128(bytes, walk->picks) : bytes, d.fill);
        }
    }
    walk->x += d.dilation_x;
    UNROLL
    for (int i = 0; i < 2 * PENDING; i++) {
        int tap = position - i / 2 * STRIDE, side = i % 2;
        if (tap < 0)
            continue;
        int8 sum = tap ? walk->sums[i / 2][side] : channels[side].start;
        UNROLL
        for (int pair = 0; pair < PAIRS; pair++)
            sum += multiply_pairs(interleave(pixels[2 * pair], pixels[2 * pair + 1], side),
                                  walk->filter[tap][pair][side]);
        walk->sums[i / 2][side] = sum;
    }
}

// The weights are [tap][channel], in rows of `pitch`. A row outside the image gets none.
INLINE void load_filter(struct walk *walk, const __global char *weights, int pitch,
                        const bool exists[SIZE], struct depthwise d)
{
    UNROLL
    for (int column = 0; column < SIZE; column++) {
        short16 taps[2 * PAIRS] = {0};
        UNROLL
        for (int i = 0; i < SIZE; i++) {
            char16 bytes = LOAD_VECTOR(__global, char16, weights + (SIZE * i + column) * pitch);
            taps[i] =
                (CONVERT_VECTOR(short16, bytes) - (short)d.weight_zero_point) & (short)-exists[i];
        }
        UNROLL
        for (int i = 0; i < 2 * PAIRS; i++)
            walk->filter[column][i / 2][i % 2] =
                interleave(taps[i / 2 * 2], taps[i / 2 * 2 + 1], i % 2);
    }
}

// The table's entries from any channel on, in the order of interleave's sides.
INLINE void load_interleaved_channels(struct channels channels[2], const __global int *table,
                                      int channel, struct stage stage)
{
#define LOAD_PLANE(member, number)                                                                 \
    int16 member = LOAD_VECTOR(__global, int16, table + number * stage.plane + channel);           \
    channels[0].member = member.s012389ab;                                                         \
    channels[1].member = member.s4567cdef
    LOAD_PLANE(start, 0);
    LOAD_PLANE(multiplier, 1);
    LOAD_PLANE(shift, 2);
    LOAD_PLANE(bias, 3);
    channels[0] = with_map(channels[0], table, stage);
    channels[1] = with_map(channels[1], table, stage);
}

__kernel void depthwise_x86(__global uchar *restrict output, const __global uchar *restrict input,
                            const __global char *weights, const __global int *table,
                            struct depthwise d, struct stage stage, const __global int *wanted)
{
    if (is_past_count(d, wanted))
        return;
    int output_y = get_global_id(1), image = get_global_id(2);
    int first_x = first_of_tile(get_global_id(0), SEGMENT, d.dilation_x);
    int count = outputs_of_tile(first_x, SEGMENT, d);

    const __global uchar *rows[SIZE];
    bool exists[SIZE];
    UNROLL
    for (int i = 0; i < SIZE; i++) {
        uint y = (uint)output_y * STRIDE - d.top + (uint)i * d.dilation_y;
        exists[i] = y < (uint)d.height;
        rows[i] = input + (image * d.height + (exists[i] ? y : 0)) * d.width * d.channels;
    }

    for (int vector = 0; vector < d.vectors; vector++) {
        // The last vector overlaps the one before it, rather than be partial.
        int channel = min(16 * vector, d.output_channels - 16);
        struct channels channels[2];
        load_interleaved_channels(channels, table, channel, stage);
        struct walk walk = {.x = (uint)first_x * STRIDE - d.left};
        const int source = MULTIPLIED ? first_source(channel, d) : channel;
        walk.picks = CONVERT_VECTOR(char16, sources_of(channel, d) - source);
        UNROLL
        for (int i = 0; i < SIZE; i++)
            walk.rows[i] = rows[i] + source;
        load_filter(&walk, weights + channel, 16 * d.vectors, exists, d);

        UNROLL
        for (int position = 0; position < SIZE - STRIDE; position++)
            step_right(&walk, position, channels, d);
        uint to =
            ((image * d.output_height + output_y) * d.output_width + first_x) * d.output_channels +
            channel;
        for (int i = 0; i < count; i++, to += (uint)d.dilation_x * d.output_channels) {
            UNROLL
            for (int position = SIZE - STRIDE; position < SIZE; position++)
                step_right(&walk, position, channels, d);
            STORE_VECTOR(__global, uchar16,
                         pack_interleaved(requantize(walk.sums[0][0], channels[0], stage),
                                          requantize(walk.sums[0][1], channels[1], stage)),
                         output + to);
            UNROLL
            for (int j = 2; j < 2 * PENDING; j++)
                walk.sums[j / 2 - 1][j % 2] = walk.sums[j / 2][j % 2];
        }
    }
}

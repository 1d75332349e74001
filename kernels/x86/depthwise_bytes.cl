// Square depthwise kernels on bytes, with AVX-512 VNNI, at STRIDE 1 or 2. An item takes a SEGMENT
// of one output row, sixteen channels at a time. It stacks each input column once, four rows to a
// channel's word, and adds it to every output that it touches. A dilated row is several plain ones,
// interleaved. With FEW_CHANNELS, an input pixel is shorter than a vector.
#include "kernels/linear/depthwise.h"
#include "kernels/x86/fours.h"
#include "kernels/x86/sources.h"

#define STACKS ((SIZE + 3) / 4)
#define PENDING ((SIZE + STRIDE - 1) / STRIDE)
#define EACH_BYTE 0x01010101

struct walk {
    const __global uchar *rows[SIZE];
    ulong places[SIZE]; // the bytes of a stack that each row fills; none, outside the image
    uint x;             // wraps in the left padding
    int16 picks;        // the input channel of each lane, in each of its bytes
    int16 filter[SIZE][STACKS];
    int16 sums[PENDING]; // of unfinished outputs, the oldest first
};

INLINE ulong place_of(int row)
{
    return 0x1111111111111111UL << row % 4;
}

// Each lane takes the byte that `picks` names.
INLINE int16 put_in_stack(int16 stack, ulong place, int4 bytes, int16 picks)
{
    char64 spread =
        __builtin_ia32_pshufb512(AS(char64, bytes.s0123012301230123), AS(char64, picks));
    return AS(int16, __builtin_ia32_selectb_512(place, spread, AS(char64, stack)));
}

INLINE int4 load_pixel(const __global uchar *from, struct depthwise d)
{
    return FEW_CHANNELS ? load_first_bytes((size_t)from, d.channels).s0123
                        : LOAD_VECTOR(__global, int4, from);
}

// Takes in the next input column, which is column `position` of the oldest output's window.
INLINE void step_right(struct walk *walk, int position, int16 start, struct depthwise d)
{
    int16 pixels[STACKS], share = 0;
    UNROLL
    for (int i = 0; i < STACKS; i++)
        pixels[i] = d.fill;
    if (walk->x < (uint)d.width) {
        UNROLL
        for (int i = 0; i < SIZE; i++)
            pixels[i / 4] =
                put_in_stack(pixels[i / 4], walk->places[i],
                             load_pixel(walk->rows[i] + walk->x * d.channels, d), walk->picks);
    }
    walk->x += d.dilation_x;
    UNROLL
    for (int i = 0; i < STACKS; i++) {
        pixels[i] ^= (int)d.flip;
        const uint in_each_row = EACH_BYTE >> 8 * max(4 * i + 4 - SIZE, 0);
        if (WEIGHT_ZERO_POINT)
            share = add_byte_dots(share, pixels[i], (uchar)d.weight_zero_point * in_each_row);
    }
    UNROLL
    for (int output = 0; output < PENDING; output++) {
        int tap = position - output * STRIDE;
        if (tap < 0)
            continue;
        int16 sum = (tap ? walk->sums[output] : start) - share;
        UNROLL
        for (int i = 0; i < STACKS; i++)
            sum = add_byte_dots(sum, pixels[i], walk->filter[tap][i]);
        walk->sums[output] = sum;
    }
}

// Not inlined: PoCL 5 and 6 abort on a kernel whose own body holds assembly.
static __attribute__((noinline)) void
run_segment(__global uchar *restrict output, const __global uchar *restrict input,
            const __global uchar *weights, const __global int *restrict table,
            const struct depthwise *geometry, const struct stage *setup, int first_x, int output_y)
{
    const struct depthwise d = *geometry;
    const struct stage stage = *setup;
    const int count = outputs_of_tile(first_x, SEGMENT, d);
    const struct byte_table map = table_of(table, stage);
    struct walk walk;
    int16 sums[SEGMENT];
    uint offsets[SIZE];
    UNROLL
    for (int i = 0; i < SIZE; i++) {
        uint y = (uint)output_y * STRIDE - d.top + (uint)i * d.dilation_y;
        walk.places[i] = y < (uint)d.height ? place_of(i) : 0;
        offsets[i] = y < (uint)d.height ? y * d.width * d.channels : 0;
    }

    for (int vector = 0; vector < d.vectors; vector++) {
        // The last vector overlaps the one before it, rather than be partial.
        const int channel = max(min(16 * vector, d.output_channels - 16), 0);
        int source = channel;
        walk.picks = LANE_NUMBERS;
        if (d.output_channels > d.channels) {
            source = first_source(channel, d);
            walk.picks = sources_of(channel, d) - source;
        }
        walk.picks *= EACH_BYTE;
        const struct channels channels = load_channels(table, channel, stage);
        walk.x = (uint)first_x * STRIDE - d.left;
        UNROLL
        for (int i = 0; i < SIZE; i++) {
            walk.rows[i] = input + offsets[i] + source;
            // The weights are [tap][channel].
            UNROLL
            for (int tap = 0; tap < SIZE; tap++)
                walk.filter[tap][i / 4] =
                    put_in_stack(i % 4 ? walk.filter[tap][i / 4] : 0, place_of(i),
                                 LOAD_VECTOR(__global, int4,
                                             weights + (SIZE * i + tap) * 16 * d.vectors + channel),
                                 LANE_NUMBERS * EACH_BYTE);
        }

        UNROLL
        for (int position = 0; position < SIZE - STRIDE; position++)
            step_right(&walk, position, channels.start, d);
#pragma clang loop unroll(disable)
        for (int i = 0; i < count; i++) {
            UNROLL
            for (int position = SIZE - STRIDE; position < SIZE; position++)
                step_right(&walk, position, channels.start, d);
            sums[i] = walk.sums[0];
            UNROLL
            for (int j = 1; j < PENDING; j++)
                walk.sums[j - 1] = walk.sums[j];
        }
        const uint to = (output_y * d.output_width + first_x) * d.output_channels + channel;
        finish_pixels((struct pixels){.sums = sums,
                                      .output = output + to,
                                      .sum_step = 1,
                                      .output_step = (uint)d.dilation_x * d.output_channels,
                                      .count = count,
                                      .valid = FEW_CHANNELS ? d.output_channels : 16},
                      channels, &map, stage);
    }
}

__kernel void depthwise_x86_bytes(__global uchar *output, const __global uchar *input,
                                  const __global uchar *weights, const __global int *table,
                                  struct depthwise d, struct stage stage,
                                  const __global int *wanted)
{
    if (is_past_count(d, wanted))
        return;
    int image = get_global_id(2);
    run_segment(output + image * d.output_height * d.output_width * d.output_channels,
                input + image * d.height * d.width * d.channels, weights, table, &d, &stage,
                first_of_tile(get_global_id(0), SEGMENT, d.dilation_x), get_global_id(1));
}

// Square depthwise kernels on NCHW, at STRIDE 1 or 2. An item takes four neighbouring outputs down
// a strip of one plane, so its lanes are pixels, and four taps are neighbouring bytes already.
// With STAGED_BYTES, a work-group passes whole planes through local memory, because short rows
// make scattered loads and stores.
#include "kernels/linear/depthwise_rows.h"

#ifdef STAGED_BYTES
#define PLANES __local
#else
#define PLANES __global
#endif

#define SPAN (3 * STRIDE + SIZE)
#define WORDS ((SPAN + 3) / 4)

// SPAN bytes of a row from x on, which wraps in the left padding. The rest are of no account.
INLINE void load_span(uint words[WORDS + 1], const PLANES uchar *input, uint row, uint x,
                      bool row_exists, struct depthwise d)
{
#if ALIGNED
    uint skew = x % 4;
    x -= skew;
    UNROLL
    for (int i = 0; i <= WORDS; i++, x += 4)
        words[i] = ((4 * i < SPAN + 3) & row_exists & (x < (uint)d.width))
                       ? *(const PLANES uint *)(input + (row + x))
                       : d.fill;
    UNROLL
    for (int i = 0; i < WORDS; i++)
        words[i] = (uint)(upsample(words[i + 1], words[i]) >> 8 * skew) ^ d.flip;
#else
    uchar bytes[4 * WORDS + 4] = {0};
    const PLANES uchar *from = input + (int)(row + x);
    UNROLL
    for (int i = 0; i < SPAN; i++)
        bytes[i] = (row_exists & (x + i < (uint)d.width)) ? from[i] : (uchar)d.fill;
    UNROLL
    for (int i = 0; i <= WORDS; i++)
        words[i] = as_uint(vload4(i, bytes)) ^ d.flip;
#endif
}

INLINE uint window_at(const uint words[WORDS + 1], int byte)
{
    return byte % 4 ? pick_bytes(words[byte / 4], words[byte / 4 + 1], 0x3210 + byte % 4 * 0x1111)
                    : words[byte / 4];
}

// Takes in input row y, which is row `position` of the oldest output's window.
INLINE void step_down(struct strip *strip, const PLANES uchar *input, uint plane, uint x, uint y,
                      int position, int4 start, struct depthwise d)
{
    uint words[WORDS + 1];
    load_span(words, input, (plane * d.height + y) * d.width, x, y < (uint)d.height, d);
    struct input_row row;
    UNROLL
    for (int g = 0; g < GROUPS; g++)
        row.taps[0][g] =
            (uint4)(window_at(words, 4 * g), window_at(words, 4 * g + STRIDE),
                    window_at(words, 4 * g + 2 * STRIDE), window_at(words, 4 * g + 3 * STRIDE));
    row.zero_point_share[0] = zero_point_share(row.taps[0], d);
    strip_add(strip, &row, position, start);
}

INLINE void store_outputs(PLANES uchar *output, uint index, int valid, int4 sums,
                          struct channels channels, struct stage stage)
{
#ifdef STAGED_BYTES
    uint word = low_bytes(result_of(0, valid, sums, channels, stage));
#if ALIGNED
    *(__local uint *)(output + index) = word;
#else
    UNROLL
    for (int i = 0; i < 4; i++)
        if (i < valid)
            output[index + i] = (uchar)(word >> 8 * i);
#endif
#else
    finish(output, 0, index, valid, sums, channels, stage);
#endif
}

// Here d.vectors counts the items across a row. The weights are [channel][tap].
INLINE void convolve_strip(PLANES uchar *output, const PLANES uchar *input,
                           const __global uchar *weights, const __global int *table, uint plane,
                           uint channel, uint part, uint vector, struct depthwise d,
                           struct stage stage)
{
    int output_x = 4 * vector, output_y = part * d.strip_rows;
#define ENTRY(n) table[n * stage.plane + channel]
    struct channels channels =
        with_map(channels_of(ENTRY(0), ENTRY(1), ENTRY(2), ENTRY(3)), table, stage);
    struct strip strip;
    weights += channel * SIZE * SIZE;
    UNROLL
    for (int i = 0; i < SIZE; i++) {
        uint taps[GROUPS] = {0};
        UNROLL
        for (int j = 0; j < SIZE; j++)
            taps[j / 4] |= (uint)weights[SIZE * i + j] << j % 4 * 8;
        UNROLL
        for (int g = 0; g < GROUPS; g++)
            strip.filter[i].taps[g] = taps[g];
    }

    uint x = (uint)output_x * STRIDE - d.left, y = (uint)output_y * STRIDE - d.top;
    UNROLL
    for (int position = 0; position < SIZE - STRIDE; position++)
        step_down(&strip, input, plane, x, y++, position, channels.start, d);
    uint to = (plane * d.output_height + output_y) * d.output_width + output_x;
    for (int left = min(d.strip_rows, d.output_height - output_y); left; left--) {
        UNROLL
        for (int position = SIZE - STRIDE; position < SIZE; position++)
            step_down(&strip, input, plane, x, y++, position, channels.start, d);
        store_outputs(output, to, d.output_width - output_x, strip_take(&strip, 0), channels,
                      stage);
        to += d.output_width;
    }
}

#ifdef STAGED_BYTES
// The work-group copies `count` bytes from `first` on. Both arrays are of uint4.
#define COPY(to_space, to, from_space, from, first, count)                                         \
    do {                                                                                           \
        uint item = get_local_id(0), end = (first) + (count);                                      \
        uint low = min(((first) + 15) / 16 * 16, end), high = max(end / 16 * 16, low);             \
        for (uint i = low / 16 + item; i < high / 16; i += GROUP_SIZE)                             \
            (to)[i] = (from)[i];                                                                   \
        uint ragged = item < 16 ? (first) + item : high + item - 16;                               \
        if (ragged < (item < 16 ? low : end))                                                      \
            ((to_space uchar *)(to))[ragged] = ((const from_space uchar *)(from))[ragged];         \
    } while (0)

__kernel void depthwise_planar_staged(__global uint4 *restrict output,
                                      const __global uint4 *restrict input,
                                      const __global uchar *weights, const __global int *table,
                                      struct depthwise d, struct stage stage, int group_planes)
{
    // Planes keep their offset from a multiple of 16.
    __local uint4 inputs[STAGED_BYTES / 16 + 1], outputs[STAGED_BYTES / 16 + 1];
    uint first = (uint)get_global_id(0) / GROUP_SIZE * group_planes;
    uint planes = min((uint)group_planes, d.channels - first);
    uint before = (uint)get_global_id(2) * d.channels + first;
    uint input_area = d.height * d.width, output_area = d.output_height * d.output_width;
    uint from = before * input_area, to = before * output_area;

    COPY(__local, inputs, __global, input + from / 16, from % 16, planes * input_area);
    barrier(CLK_LOCAL_MEM_FENCE);
    uint line = (uint)get_local_id(0) / d.vectors;
    uint strips = (d.output_height - 1) / d.strip_rows + 1, plane = line / strips;
    if (plane < planes)
        convolve_strip((__local uchar *)outputs + to % 16,
                       (const __local uchar *)inputs + from % 16, weights, table, plane,
                       first + plane, line - plane * strips,
                       (uint)get_local_id(0) - line * d.vectors, d, stage);
    barrier(CLK_LOCAL_MEM_FENCE);
    COPY(__global, output + to / 16, __local, outputs, to % 16, planes * output_area);
}
#else
__kernel void depthwise_planar(__global uchar *restrict output,
                               const __global uchar *restrict input, const __global uchar *weights,
                               const __global int *table, struct depthwise d, struct stage stage)
{
    uint item = get_global_id(0), line = item / d.vectors;
    uint strips = (d.output_height - 1) / d.strip_rows + 1, channel = line / strips;
    if (channel < d.channels)
        convolve_strip(output, input, weights, table, (uint)get_global_id(2) * d.channels + channel,
                       channel, line - channel * strips, item - line * d.vectors, d, stage);
}
#endif

// What the depthwise kernels share: their geometry, and one vocabulary for integers and floats.
#pragma once

#include "kernels/abi/depthwise.h"
#include "kernels/abi/stage.h"
#include "kernels/linear/lanes.h"

// The first of `count` outputs, `dilation` apart, that make up a tile.
INLINE int first_of_tile(uint tile, int count, uint dilation)
{
    return dilation == 1 ? tile * count : tile / dilation * dilation * count + tile % dilation;
}

// How many outputs of such a tile, which starts at `first_x`, lie within the row.
INLINE int outputs_of_tile(int first_x, int count, struct depthwise d)
{
    return min(count, (d.output_width - first_x - 1) / d.dilation_x + 1);
}

INLINE bool is_past_count(struct depthwise d, const __global int *wanted)
{
    return d.is_counted && (int)get_global_id(2) >= *wanted;
}

// From four pixels of four channels to a word for each channel.
#define BY_CHANNEL(a, b, c, d)                                                                     \
    (uint4)(CHANNEL_OF(x, a, b, c, d), CHANNEL_OF(y, a, b, c, d), CHANNEL_OF(z, a, b, c, d),       \
            CHANNEL_OF(w, a, b, c, d))
#define CHANNEL_OF(lane, a, b, c, d) as_uint((uchar4)((a).lane, (b).lane, (c).lane, (d).lane))

#if REAL
#include "kernels/linear/real.h"

typedef struct real_stage output_stage;
typedef real element;
typedef float value;
typedef real_lanes values;
typedef real_lanes packed_weights;
struct channels {
    SPARE_MEMBER;
    values start, bias; // the bias comes last, as in gemm_float.cl
};
#define FIRST_WEIGHT 1
#define LOAD_CHANNELS(weights, table, channel, stage)                                              \
    {                                                                                              \
        0, (values)0, (weights)[0]                                                                 \
    }
#define FINISH(output, index, valid, sum, channels, stage)                                         \
    store_reals((output) + (index), valid, finish_reals((sum) + (channels).bias, stage))

INLINE values padding(struct depthwise d)
{
    return 0;
}

INLINE value load_one(const __global element *from, struct depthwise d)
{
    return LOAD_REAL(from, 0);
}

INLINE values load_input(const __global element *from, int valid, struct depthwise d)
{
    return load_reals(from, valid);
}

INLINE values unpack_weights(packed_weights weights, struct depthwise d)
{
    return weights;
}

INLINE values multiply(values input, values weights)
{
    return input * weights;
}

#else
#include "kernels/linear/requantize.h"

typedef struct stage output_stage;
typedef uchar element;
typedef int value;
typedef int_lanes values;
typedef JOIN(char, LANES) packed_weights;
#define FIRST_WEIGHT 0
#define LOAD_CHANNELS(weights, table, channel, stage) load_channels(table, channel, stage)
#define FINISH(output, index, valid, sum, channels, stage)                                         \
    finish(output, 0, index, valid, sum, channels, stage)

// Inputs are made unsigned and keep their zero point, whose share is in channels.start.
INLINE values padding(struct depthwise d)
{
    return (uchar)(d.fill ^ d.flip);
}

INLINE value load_one(const __global element *from, struct depthwise d)
{
    return *from ^ (uchar)d.flip;
}

INLINE values load_input(const __global element *from, int valid, struct depthwise d)
{
    return CONVERT_LANES(int, load_bytes(from, valid)) ^ (int)(uchar)d.flip;
}

INLINE values unpack_weights(packed_weights weights, struct depthwise d)
{
    return CONVERT_LANES(int, weights) - d.weight_zero_point;
}

INLINE values multiply(values input, values weights)
{
#if X86 && LANES == 8
    return multiply_pairs(as_short16(input), as_short16(weights)); // the input's high halves are 0
#else
    return input * weights;
#endif
}

#endif

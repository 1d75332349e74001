// How the layers of a separable block end, with 8-bit tensors. Values are four channels.
#pragma once

#include "kernels/abi/separable.h"
#include "kernels/linear/depthwise_rows.h"

INLINE void keep(__local uchar *row, int channel, values value)
{
    *(__local uint *)(row + channel) = low_bytes(value);
}

INLINE void store_eight(__global element *to, int valid, values low, values high)
{
#if GRANULE == 8
    *(__global uint2 *)to = (uint2)(low_bytes(low), low_bytes(high));
#else
    store_bytes(low, to, 4);
    if (valid > 4)
        store_bytes(high, to + 4, 4);
#endif
}

// `from` is the pixel's first channel.
INLINE pixel load_tap(const __global element *from, bool inside, uint channel, struct depthwise d)
{
#if MULTIPLIES
    const uint4 own = ((uint4)(0, 1, 2, 3) + channel) / (uint)(d.output_channels / d.channels);
#define OWN_BYTE(i) (int)(inside ? from[own.s##i] : d.fill)
    return low_bytes((int4)(EACH_LANE(OWN_BYTE)));
#else
    return load_pixel(from + channel, inside, 4, d);
#endif
}

INLINE struct channels filter_channels(const __global uchar *constants, struct chain_layer layer,
                                       int channel)
{
    return load_channels((const __global int *)(constants + layer.table), channel,
                         layer.ending.bytes);
}

INLINE values end_filter(values sum, struct channels channels, const __global uchar *constants,
                         struct chain_layer layer)
{
    const values value = requantize(sum, channels, layer.ending.bytes);
    return layer.bends ? look_up_lanes(value, (const __global int *)(constants + layer.table),
                                       layer.ending.bytes)
                       : value;
}

#define product_channels filter_channels
#define end_product end_filter

// The layer is read only now, to spare registers. `addends` may be null.
INLINE void add_to_eight(values *low, values *high, const __global element *addends, int place,
                         int column, const __global uchar *constants,
                         const __local struct chain_layer *layer)
{
    if (!addends)
        return;
    const struct stage stage = layer->ending.bytes;
    addends += place * layer->columns + column;
    *low = add_residual(*low, addends, 4, stage);
    *high = add_residual(*high, addends + (GRANULE == 8 || column + 4 < layer->columns ? 4 : 0), 4,
                         stage);
}

// As binary_bytes multiplies.
INLINE void run_gate(__local uchar *results, const __global uchar *input,
                     const __global uchar *gate, const __local struct chain_block *block, int first,
                     int rows)
{
    const struct binary_quantization q = block->first.ending.gate;
    const uint vectors = block->d.vectors, pixels = block->d.height * block->d.width;
    for (uint job = get_local_id(0); job < rows * vectors; job += GROUP_SIZE) {
        const uint row = job / vectors, vector = job - row * vectors;
        const int4 a = convert_int4(load_bytes(input + 4 * (first * vectors + job), 4)),
                   b = convert_int4(
                       load_bytes(gate + 4 * ((first + row) / pixels * vectors + vector), 4));
        const int4 product = ((a ^ q.a.flip) - q.a.zero_point) * ((b ^ q.b.flip) - q.b.zero_point);
#define RESCALED_LANE(i) scale_fixed_point(product.s##i, q.output_rescale)
        const int4 steps = clamp_lanes((int4)(EACH_LANE(RESCALED_LANE)),
                                       q.low - q.output.zero_point, q.high - q.output.zero_point);
        keep(results + row * block->first.pitch, 4 * vector,
             (steps + q.output.zero_point) ^ q.output.flip);
    }
}

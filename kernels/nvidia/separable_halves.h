// How the layers of a separable block end, with F16 tensors. Values are four channels.
#pragma once

#define EPILOGUE
#include "kernels/abi/separable.h"
#include "kernels/linear/depthwise_rows.h"
#include "kernels/linear/epilogue.h"

INLINE void keep(__local uchar *row, int channel, values value)
{
    vstorea_half4_rte(value, 0, (__local half *)row + channel);
}

INLINE void store_eight(__global element *to, int valid, values low, values high)
{
    store_reals(to, valid, low);
    if (valid > 4)
        store_reals(to + 4, valid - 4, high);
}

// `from` is the pixel's first channel.
INLINE pixel load_tap(const __global element *from, bool inside, uint channel, struct depthwise d)
{
    return load_pixel(from + channel, inside, d.channels - channel, d);
}

INLINE struct channels filter_channels(const __global uchar *constants, struct chain_layer layer,
                                       int channel)
{
    const __global values *weights = (const __global values *)(constants + layer.weights);
    const struct channels channels = {0, (values)0, weights[channel / 4 * (1 + SIZE * SIZE)]};
    return channels;
}

// A product's bias is where its sums start.
#define product_channels(constants, layer, channel)                                                \
    {                                                                                              \
        0, (values)0, (values)0                                                                    \
    }

INLINE values activated(values sum, struct chain_layer layer)
{
    const struct real_stage stage = layer.ending.halves.stage;
    return layer.bends ? finish_reals(sum, stage) : clamp_reals(sum, stage.low, stage.high);
}

INLINE values end_filter(values sum, struct channels channels, const __global uchar *constants,
                         struct chain_layer layer)
{
    return activated(sum + channels.bias, layer);
}

INLINE values end_product(int4 sum, struct channels channels, const __global uchar *constants,
                          struct chain_layer layer)
{
    return activated(as_float4(sum), layer);
}

// With any PReLU.
INLINE void add_to_eight(values *low, values *high, const __global element *addends, int place,
                         int column, const __global uchar *constants,
                         const __local struct chain_layer *layer)
{
    const struct real_epilogue epilogue = layer->ending.halves.epilogue;
    const float8 slopes =
        epilogue.has_slopes ? AT(const float8, constants, layer->ending.halves.slopes + 4 * column)
                            : (float8)0;
    addends += place * epilogue.addend_channels + column;
    *low = with_epilogue(*low, column, addends, slopes.lo, epilogue);
    *high = with_epilogue(*high, column + 4, addends + 4, slopes.hi, epilogue);
}

// Bilinear sampling, in floats or with 10 fraction bits.
#pragma once

#include "kernels/tensor/chunks.h"

#pragma OPENCL FP_CONTRACT OFF

// The pixels on either side of a sample, and the weight of the second.
struct neighbours {
    int low, high;
    float weight;
    int weight_q10;
};

INLINE struct neighbours real_neighbours(const struct resize_args *args, int axis, int position)
{
    float scale = args->scale[axis];
    float source = args->half_pixel_centers ? (position + 0.5F) * scale - 0.5F : position * scale;
    int whole = convert_int_sat(source);
    int last = args->input[axis] - 1;
    struct neighbours result = {min(whole, last), min(add_sat(whole, (int)(source > whole)), last),
                                source - whole, 0};
    return result;
}

INLINE struct neighbours fixed_neighbours(const struct resize_args *args, int axis, int position)
{
    int scale = args->scale_q10[axis];
    long source = (long)position * scale + (args->half_pixel_centers ? scale / 2 - 512 : 0);
    source = clamp(source, 0L, (args->input[axis] - 1) * 1024L);
    struct neighbours result = {source >> 10, (source + 1023) >> 10, 0, source & 1023};
    return result;
}

// From 20 fraction bits. The sign takes negative ties away from zero.
INLINE int8 round_blend(int8 blend)
{
    return (blend + (1 << 19) + (blend >> 31)) >> 20;
}

// The order of these operations decides how unsigned bytes round.
#define BLEND(load)                                                                                \
    (load(y.low, x.low) * (1 - y.weight) * (1 - x.weight) +                                        \
     load(y.high, x.low) * y.weight * (1 - x.weight) +                                             \
     load(y.low, x.high) * (1 - y.weight) * x.weight + load(y.high, x.high) * y.weight * x.weight)

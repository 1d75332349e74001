// Element-wise functions of one operand. Each work-item takes `run` neighbouring elements.
#include "kernels/tensor/chunks.h"

#define LOOK_UP(i) table[x.s##i]

kernel void look_up(global const uchar *input, global const uchar *table, global uchar *output,
                    int count, int run)
{
    uint first = get_global_id(0) * run;
    for (uint at = first; at < min(first + run, (uint)count); at += CHUNK) {
        int8 x = load_bytes(input, at, count, 0);
        store_bytes(output, at, count - at, (int8)(EACH(LOOK_UP)), 0);
    }
}

INLINE float8 evaluate(float8 x, int function, float alpha)
{
    switch (function) {
    case UNARY_LOGISTIC:
        return 1.0F / (1.0F + exp(-x));
    case UNARY_TANH:
        return tanh(x);
    case UNARY_HARD_SWISH:
        return x * limit_floats(x + 3.0F, 0, 6) / 6.0F;
    case UNARY_RELU:
        return limit_floats(x, 0, INFINITY);
    case UNARY_RELU6:
        return limit_floats(x, 0, 6);
    default:
        return x > 0.0F ? x : x * alpha;
    }
}

kernel void unary_floats(global const float *input, global float *output, int count, int run,
                         int function, float alpha)
{
    uint first = get_global_id(0) * run;
    for (uint at = first; at < min(first + run, (uint)count); at += CHUNK)
        store_floats(output, at, count - at,
                     evaluate(load_floats(input, at, count), function, alpha));
}

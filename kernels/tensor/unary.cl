// The common element-wise functions of one operand. Each work-item takes `run` neighbouring
// elements.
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
    case FUNCTION_LOGISTIC:
        return 1.0F / (1.0F + exp(-x));
    case FUNCTION_TANH:
        return tanh(x);
    case FUNCTION_HARD_SWISH:
        return x * limit_floats(x + 3.0F, 0, 6) / 6.0F;
    case FUNCTION_LEAKY_RELU:
        return x > 0.0F ? x : x * alpha;
    case FUNCTION_ELU:
        return x < 0.0F ? expm1(x) : x;
    case FUNCTION_EXP:
        return exp(x);
    case FUNCTION_NEG:
        return -x;
    case FUNCTION_ABS:
        return fabs(x);
    case FUNCTION_SQUARE:
        return x * x;
    default:
        return x;
    }
}

kernel void unary_floats(global const float *input, global float *output, int count, int run,
                         int function, float alpha, float low, float high)
{
    uint first = get_global_id(0) * run;
    for (uint at = first; at < min(first + run, (uint)count); at += CHUNK) {
        float8 result = evaluate(load_floats(input, at, count), function, alpha);
        store_floats(output, at, count - at, limit_floats(result, low, high));
    }
}

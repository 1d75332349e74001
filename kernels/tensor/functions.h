// The common element-wise functions, on chunks.
#pragma once

#include "kernels/activations.h"
#include "kernels/tensor/arithmetic.h"

INLINE int8 combine(int8 a, int8 b, const struct binary_quantization *q)
{
    if (q->function == FUNCTION_MUL)
        return rescale_chunk(a * b, q->output_rescale);
    if (q->function == FUNCTION_PRELU)
        return a < 0 ? rescale_chunk(a * b, q->output_rescale) : rescale_chunk(a, q->a_rescale);
    if (q->function == FUNCTION_MINIMUM)
        return SMALLER(a, b);
    if (q->function == FUNCTION_MAXIMUM)
        return LARGER(a, b);
    bool squares = q->function == FUNCTION_SQUARED_DIFFERENCE;
    int headroom = squares ? SQUARE_HEADROOM : ADD_HEADROOM;
    a = rescale_chunk(a << headroom, q->a_rescale);
    b = rescale_chunk(b << headroom, q->b_rescale);
    int8 total = q->function == FUNCTION_ADD ? a + b : a - b;
    return rescale_chunk(squares ? total * total : total, q->output_rescale);
}

// From stored values to stored values, all seen as unsigned.
INLINE int8 combine_bytes(int8 a, int8 b, const struct binary_quantization *q)
{
    return finish_chunk(combine(a - q->a.zero_point, b - q->b.zero_point, q), q->output.zero_point,
                        q->low, q->high);
}

INLINE float8 combine_floats(float8 a, float8 b, int function)
{
    switch (function) {
    case FUNCTION_ADD:
        return a + b;
    case FUNCTION_SUB:
        return a - b;
    case FUNCTION_MUL:
        return a * b;
    case FUNCTION_PRELU:
        return a >= 0.0F ? a : a * b;
    case FUNCTION_MINIMUM:
        return a < b ? a : b;
    case FUNCTION_MAXIMUM:
        return a > b ? a : b;
    default:
        return (a - b) * (a - b);
    }
}

INLINE float8 evaluate(float8 x, int function, float alpha)
{
    switch (function) {
    case FUNCTION_LOGISTIC:
        return LOGISTIC_OF(float8, x);
    case FUNCTION_TANH:
        return tanh(x);
    case FUNCTION_HARD_SWISH:
        return HARD_SWISH_OF(float8, x);
    case FUNCTION_LEAKY_RELU:
        return LEAKY_RELU_OF(x, alpha);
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

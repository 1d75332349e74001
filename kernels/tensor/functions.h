// The common element-wise functions, on chunks.
#pragma once

#include "kernels/activations.h"
#include "kernels/tensor/arithmetic.h"

INLINE int8 combine(int8 a, int8 b, const struct binary_quantization *q)
{
    const int function = q->function;
    const bool squares = function == FUNCTION_SQUARED_DIFFERENCE;
    int8 result = function == FUNCTION_MINIMUM ? SMALLER(a, b) : LARGER(a, b);
    if (function == FUNCTION_MUL || function == FUNCTION_PRELU) {
        result = rescale_chunk(a * b, q->output_rescale);
        if (function == FUNCTION_PRELU)
            result = a < 0 ? result : rescale_chunk(a, q->a_rescale);
    } else if (function <= FUNCTION_SUB || squares) {
        const int headroom = squares ? SQUARE_HEADROOM : ADD_HEADROOM;
        a = rescale_chunk(a << headroom, q->a_rescale);
        b = rescale_chunk(b << headroom, q->b_rescale);
        const int8 total = function == FUNCTION_ADD ? a + b : a - b;
        result = rescale_chunk(squares ? total * total : total, q->output_rescale);
    }
    return result;
}

// From stored values to stored values, all seen as unsigned.
INLINE int8 combine_bytes(int8 a, int8 b, const struct binary_quantization *q)
{
    return finish_chunk(combine(a - q->a.zero_point, b - q->b.zero_point, q), q->output.zero_point,
                        q->low, q->high);
}

INLINE float8 combine_floats(float8 a, float8 b, int function)
{
    return function == FUNCTION_ADD       ? a + b
           : function == FUNCTION_SUB     ? a - b
           : function == FUNCTION_MUL     ? a * b
           : function == FUNCTION_PRELU   ? (a >= 0.0F ? a : a * b)
           : function == FUNCTION_MINIMUM ? (a < b ? a : b)
           : function == FUNCTION_MAXIMUM ? (a > b ? a : b)
                                          : (a - b) * (a - b);
}

INLINE float8 evaluate(float8 x, int function, float alpha)
{
    return function == FUNCTION_LOGISTIC     ? LOGISTIC_OF(float8, x)
           : function == FUNCTION_TANH       ? tanh(x)
           : function == FUNCTION_HARD_SWISH ? HARD_SWISH_OF(float8, x)
           : function == FUNCTION_LEAKY_RELU ? LEAKY_RELU_OF(x, alpha)
           : function == FUNCTION_ELU        ? (x < 0.0F ? expm1(x) : x)
           : function == FUNCTION_EXP        ? exp(x)
           : function == FUNCTION_NEG        ? -x
           : function == FUNCTION_ABS        ? fabs(x)
           : function == FUNCTION_SQUARE     ? x * x
                                             : x;
}

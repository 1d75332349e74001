// The common element-wise functions of one operand.
#include "kernels/tensor/chunks.h"
#include "kernels/tensor/spans.h"

#define LOOK_UP(i) table[x.s##i]

kernel void look_up(global const uchar *input, global const uchar *table, global uchar *output,
                    struct broadcast shape)
{
    if (get_global_id(0) >= (size_t)shape.items)
        return;
    struct span span = find_span(&shape, 1);
    for (int i = 0; i < span.length; i += CHUNK) {
        int8 x = load_bytes(input, span.operands[0] + i, shape.operands[0].count, 0);
        store_bytes(output, span.output + i, span.length - i, (int8)(EACH(LOOK_UP)), 0);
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

kernel void unary_floats(global const float *input, global float *output, struct broadcast shape,
                         int function, float alpha, float low, float high)
{
    if (get_global_id(0) >= (size_t)shape.items)
        return;
    struct span span = find_span(&shape, 1);
    for (int i = 0; i < span.length; i += CHUNK) {
        float8 x = load_floats(input, span.operands[0] + i, shape.operands[0].count);
        store_floats(output, span.output + i, span.length - i,
                     limit_floats(evaluate(x, function, alpha), low, high));
    }
}

// One element of a quantized add, sub, mul or prelu. Operands and results are in the unsigned form
// of byte_encoding.
#pragma once

#include "kernels/fixed_point.h"
#include "kernels/tensor/arguments.h"

static inline int apply_rescale(int x, struct rescale rescale)
{
    return scale_fixed_point(x, rescale.multiplier, rescale.exponent);
}

static inline int finish_binary(int x, const struct binary_quantization *q)
{
    return clamp(x, q->low - q->output.zero_point, q->high - q->output.zero_point) +
           q->output.zero_point;
}

// Brings an operand to the scale that both share. Its rescale is at most a half.
static inline int widen_addend(int x, struct byte_encoding encoding, struct rescale rescale)
{
    int wide = (x - encoding.zero_point) * (1 << ADD_HEADROOM);
    return shift_right_rounding(multiply_high(wide, rescale.multiplier), -rescale.exponent);
}

static inline int quantized_add(int a, int b, const struct binary_quantization *q)
{
    int left = widen_addend(a, q->a, q->a_rescale);
    int right = widen_addend(b, q->b, q->b_rescale);
    int sum = q->function == BINARY_SUB ? left - right : left + right;
    return finish_binary(apply_rescale(sum, q->output_rescale), q);
}

static inline int quantized_mul(int a, int b, const struct binary_quantization *q)
{
    int product = (a - q->a.zero_point) * (b - q->b.zero_point);
    return finish_binary(apply_rescale(product, q->output_rescale), q);
}

static inline int quantized_prelu(int a, int b, const struct binary_quantization *q)
{
    int value = a - q->a.zero_point;
    return value < 0 ? quantized_mul(a, b, q)
                     : finish_binary(apply_rescale(value, q->a_rescale), q);
}

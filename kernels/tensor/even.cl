// Bytes as ONNX Runtime makes them: in binary32, and rounded with ties to even.
#include "kernels/detection/exact_math.h"
#include "kernels/tensor/chunks.h"
#include "kernels/tensor/spans.h"

INLINE int8 rounded(float8 x, float low, float high)
{
    return as_int8(limit_floats(x, low, high) + WHOLE_FLOATS) - as_int(WHOLE_FLOATS);
}

// `low` and `high` are in steps from the zero point.
kernel void quantize_even(global const float *input, global uchar *output, int count, int run,
                          float scale, int zero_point, float low, float high)
{
    uint first = get_global_id(0) * run;
    for (uint at = first; at < min(first + run, (uint)count); at += CHUNK) {
        float8 x = load_floats(input, at, count);
#ifdef NATIVE_DIVIDE
        x /= scale;
#else
#define QUOTIENT(i) exact_divide(x.s##i, scale)
        x = (float8)(EACH(QUOTIENT));
#endif
        store_bytes(output, at, count - at, rounded(x == x ? x : (float8)0, low, high) + zero_point,
                    0);
    }
}

// What a + b lost when it was rounded to `sum`.
INLINE float8 lost_in_sum(float8 a, float8 b, float8 sum)
{
    float8 from_b = sum - a;
    return (a - (sum - from_b)) + (b - from_b);
}

// byte * factor + term with one rounding, since not every device's fma has only one. The small
// parts are added with rounding to odd, which the last rounding cannot then take for a tie.
INLINE float8 multiply_add_once(float8 byte, float factor, float8 term)
{
#if X86
#define FUSED(i) __builtin_fmaf(byte.s##i, factor, term.s##i)
    return (float8)(EACH(FUSED));
#else
    float upper = as_float(as_uint(factor) & 0xfffff000U);
    float8 product = byte * factor, lost = (byte * upper - product) + byte * (factor - upper);
    float8 sum = product + term, also_lost = lost_in_sum(product, term, sum);
    float8 small = lost + also_lost, rest = lost_in_sum(lost, also_lost, small);
    int8 odd = (as_int8(small) + ((as_int8(small) ^ as_int8(rest)) >> 31)) | 1;
    return sum + (rest == 0 ? small : as_float8(odd));
#endif
}

INLINE float8 load_stored(global const uchar *bytes, uint first, int i, int stride, int count,
                          int flip)
{
    int8 unsigned_bytes =
        stride ? load_bytes(bytes, first + i, count, flip) : (int8)(bytes[first] ^ flip);
    return CONVERT(float, unsigned_bytes - flip);
}

kernel void binary_even(global const uchar *a, global const uchar *b, global uchar *output,
                        struct broadcast shape, struct ratios r)
{
    if (get_global_id(0) >= (size_t)shape.items)
        return;
    struct span span = find_span(&shape, 2);
    for (int i = 0; i < span.length; i += CHUNK) {
        float8 x = load_stored(a, span.operands[0], i, shape.operands[0].stride[0],
                               shape.operands[0].count, r.flip);
        float8 y = load_stored(b, span.operands[1], i, shape.operands[1].stride[0],
                               shape.operands[1].count, r.flip);
        if (r.multiplies)
            x = (x - r.a_zero_point) * (y - r.b_zero_point) * r.a + r.offset;
        else
            x = multiply_add_once(x, r.a, multiply_add_once(y, r.b, (float8)r.offset));
        store_bytes(output, span.output + i, span.length - i, rounded(x, r.low, r.high), 0);
    }
}

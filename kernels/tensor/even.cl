// From real values to bytes as ONNX has it: a correctly rounded division, with ties to even.
#include "kernels/detection/exact_math.h"
#include "kernels/tensor/chunks.h"
#include "kernels/tensor/spans.h"

INLINE int8 quantize_chunk(float8 x, struct even_output to)
{
#ifdef NATIVE_DIVIDE
    x /= to.scale;
#else
#define QUOTIENT(i) exact_divide(x.s##i, to.scale)
    x = (float8)(EACH(QUOTIENT));
#endif
    x = limit_floats(x == x ? x : (float8)0, to.low, to.high);
    return as_int8(x + WHOLE_FLOATS) - as_int(WHOLE_FLOATS) + to.zero_point;
}

kernel void quantize_even(global const float *input, global uchar *output, int count, int run,
                          struct even_output to)
{
    uint first = get_global_id(0) * run;
    for (uint at = first; at < min(first + run, (uint)count); at += CHUNK)
        store_bytes(output, at, count - at, quantize_chunk(load_floats(input, at, count), to), 0);
}

INLINE float8 load_reals(global const uchar *bytes, uint first, int i, int stride, int count,
                         struct byte_encoding encoding, float scale)
{
    int8 stored = stride ? load_bytes(bytes, first + i, count, encoding.flip)
                         : (int8)(bytes[first] ^ encoding.flip);
    return CONVERT(float, stored - encoding.zero_point) * scale;
}

kernel void binary_even(global const uchar *a, global const uchar *b, global uchar *output,
                        struct broadcast shape, struct even_operands from, struct even_output to)
{
    if (get_global_id(0) >= (size_t)shape.items)
        return;
    struct span span = find_span(&shape);
    for (int i = 0; i < span.length; i += CHUNK) {
        float8 x = load_reals(a, span.a, i, shape.operands[0].stride[0], shape.operands[0].count,
                              from.a, from.a_scale);
        float8 y = load_reals(b, span.b, i, shape.operands[1].stride[0], shape.operands[1].count,
                              from.b, from.b_scale);
        x = from.function == FUNCTION_MUL ? x * y : from.function == FUNCTION_ADD ? x + y : x - y;
        store_bytes(output, span.output + i, span.length - i, quantize_chunk(x, to), 0);
    }
}

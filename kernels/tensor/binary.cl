// The common element-wise functions of two operands, a chunk at a time.
#include "kernels/tensor/arithmetic.h"
#include "kernels/tensor/chunks.h"
#include "kernels/tensor/spans.h"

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

kernel void binary_bytes(global const uchar *a, global const uchar *b, global uchar *output,
                         struct broadcast shape, struct binary_quantization q)
{
    if (get_global_id(0) >= (size_t)shape.items)
        return;
    struct span span = find_span(&shape, 2);
    for (int i = 0; i < span.length; i += CHUNK) {
        int8 x = shape.operands[0].stride[0]
                     ? load_bytes(a, span.operands[0] + i, shape.operands[0].count, q.a.flip)
                     : (int8)(a[span.operands[0]] ^ q.a.flip);
        int8 y = shape.operands[1].stride[0]
                     ? load_bytes(b, span.operands[1] + i, shape.operands[1].count, q.b.flip)
                     : (int8)(b[span.operands[1]] ^ q.b.flip);
        int8 result = combine(x - q.a.zero_point, y - q.b.zero_point, &q);
        result = finish_chunk(result, q.output.zero_point, q.low, q.high);
        store_bytes(output, span.output + i, span.length - i, result, q.output.flip);
    }
}

kernel void binary_floats(global const float *a, global const float *b, global float *output,
                          struct broadcast shape, int function, float low, float high)
{
    if (get_global_id(0) >= (size_t)shape.items)
        return;
    struct span span = find_span(&shape, 2);
    for (int i = 0; i < span.length; i += CHUNK) {
        float8 x = shape.operands[0].stride[0]
                       ? load_floats(a, span.operands[0] + i, shape.operands[0].count)
                       : (float8)a[span.operands[0]];
        float8 y = shape.operands[1].stride[0]
                       ? load_floats(b, span.operands[1] + i, shape.operands[1].count)
                       : (float8)b[span.operands[1]];
        float8 result = combine_floats(x, y, function);
        store_floats(output, span.output + i, span.length - i, limit_floats(result, low, high));
    }
}

// Element-wise functions of two operands, with broadcasting.
#include "kernels/tensor/arithmetic.h"
#include "kernels/tensor/chunks.h"

// A work-item's run of elements within one row.
struct span {
    uint a, b, output;
    int length;
};

INLINE struct span find_span(const struct broadcast *shape)
{
    uint item = get_global_id(0);
    uint row = shape->rank > 1 ? item / shape->runs_per_row : 0;
    uint first = (item - row * shape->runs_per_row) * shape->run;
    struct span span = {first * shape->a_stride[0], first * shape->b_stride[0],
                        row * shape->size[0] + first, min(shape->run, shape->size[0] - (int)first)};
#pragma unroll
    for (int axis = 1; axis < MAX_AXES; axis++) {
        if (axis < shape->rank) {
            uint outer = axis + 1 < shape->rank ? row / shape->size[axis] : 0;
            uint position = row - outer * shape->size[axis];
            span.a += position * shape->a_stride[axis];
            span.b += position * shape->b_stride[axis];
            row = outer;
        }
    }
    return span;
}

INLINE int8 combine(int8 a, int8 b, const struct binary_quantization *q)
{
    if (q->function == BINARY_MUL)
        return rescale_chunk(a * b, q->output_rescale);
    if (q->function == BINARY_PRELU)
        return a < 0 ? rescale_chunk(a * b, q->output_rescale) : rescale_chunk(a, q->a_rescale);
    a = rescale_chunk(a << ADD_HEADROOM, q->a_rescale);
    b = rescale_chunk(b << ADD_HEADROOM, q->b_rescale);
    return rescale_chunk(q->function == BINARY_SUB ? a - b : a + b, q->output_rescale);
}

kernel void binary_bytes(global const uchar *a, global const uchar *b, global uchar *output,
                         struct broadcast shape, struct binary_quantization q)
{
    if (get_global_id(0) >= (size_t)shape.items)
        return;
    struct span span = find_span(&shape);
    for (int i = 0; i < span.length; i += CHUNK) {
        int8 x = shape.a_stride[0] ? load_bytes(a, span.a + i, shape.a_count, q.a.flip)
                                   : (int8)(a[span.a] ^ q.a.flip);
        int8 y = shape.b_stride[0] ? load_bytes(b, span.b + i, shape.b_count, q.b.flip)
                                   : (int8)(b[span.b] ^ q.b.flip);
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
    struct span span = find_span(&shape);
    for (int i = 0; i < span.length; i += CHUNK) {
        float8 x =
            shape.a_stride[0] ? load_floats(a, span.a + i, shape.a_count) : (float8)a[span.a];
        float8 y =
            shape.b_stride[0] ? load_floats(b, span.b + i, shape.b_count) : (float8)b[span.b];
        float8 result = function == BINARY_ADD   ? x + y
                        : function == BINARY_SUB ? x - y
                        : function == BINARY_MUL ? x * y
                        : x >= 0.0F              ? x
                                                 : x * y;
        store_floats(output, span.output + i, span.length - i, limit_floats(result, low, high));
    }
}

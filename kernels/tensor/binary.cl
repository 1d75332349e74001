// Element-wise functions of two operands, with broadcasting.
#include "kernels/tensor/arithmetic.h"
#include "kernels/tensor/chunks.h"

// A work-item's run of elements within one row.
struct span {
    uint a, b, output;
    int length;
};

static inline struct span find_span(const struct broadcast *shape)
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

#define ADD(i) quantized_add(x.s##i, y.s##i, &q)
#define MUL(i) quantized_mul(x.s##i, y.s##i, &q)
#define PRELU(i) quantized_prelu(x.s##i, y.s##i, &q)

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
        int8 result = q.function == BINARY_MUL     ? (int8)(EACH(MUL))
                      : q.function == BINARY_PRELU ? (int8)(EACH(PRELU))
                                                   : (int8)(EACH(ADD));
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
                                                 : select(x * y, x, x >= 0.0F);
        store_floats(output, span.output + i, span.length - i, limit_floats(result, low, high));
    }
}

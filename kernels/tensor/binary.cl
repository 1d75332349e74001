// The common element-wise functions of two operands, a chunk at a time.
#include "kernels/tensor/functions.h"
#include "kernels/tensor/spans.h"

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
        store_bytes(output, span.output + i, span.length - i, combine_bytes(x, y, &q),
                    q.output.flip);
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

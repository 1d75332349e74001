// The common element-wise functions of one operand.
#include "kernels/tensor/functions.h"
#include "kernels/tensor/spans.h"

kernel void look_up(global const uchar *input, global const uchar *table, global uchar *output,
                    struct broadcast shape)
{
    if (get_global_id(0) >= (size_t)shape.items)
        return;
    struct span span = find_span(&shape, 1);
    for (int i = 0; i < span.length; i += CHUNK) {
        int8 x = load_bytes(input, span.operands[0] + i, shape.operands[0].count, 0);
        store_bytes(output, span.output + i, span.length - i, look_up_chunk(table, x), 0);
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

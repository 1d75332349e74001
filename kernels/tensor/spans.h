// Where a work-item of an element-wise function finds its operands, which broadcast.
#pragma once

#include "kernels/abi/tensor.h"
#include "kernels/primitives.h"

// A run of elements within one row.
struct span {
    uint a, b, c, output;
    int length;
};

INLINE struct span find_span(const struct broadcast *shape)
{
    uint item = get_global_id(0);
    uint row = shape->rank > 1 ? item / shape->runs_per_row : 0;
    uint first = (item - row * shape->runs_per_row) * shape->run;
    struct span span = {first * shape->operands[0].stride[0], first * shape->operands[1].stride[0],
                        first * shape->operands[2].stride[0], row * shape->size[0] + first,
                        min(shape->run, shape->size[0] - (int)first)};
#pragma unroll
    for (int axis = 1; axis < MAX_AXES; axis++) {
        if (axis < shape->rank) {
            uint outer = axis + 1 < shape->rank ? row / shape->size[axis] : 0;
            uint position = row - outer * shape->size[axis];
            span.a += position * shape->operands[0].stride[axis];
            span.b += position * shape->operands[1].stride[axis];
            span.c += position * shape->operands[2].stride[axis];
            row = outer;
        }
    }
    return span;
}

// Where a work-item of an element-wise function finds its operands, which broadcast.
#pragma once

#include "kernels/abi/tensor.h"
#include "kernels/primitives.h"

// A run of elements within one row.
struct span {
    uint operands[MAX_OPERANDS], output;
    int length;
};

// Only the first `count` operands are looked for.
INLINE struct span find_span(const struct broadcast *shape, int count)
{
    uint item = get_global_id(0);
    uint row = shape->rank > 1 ? item / shape->runs_per_row : 0;
    uint first = (item - row * shape->runs_per_row) * shape->run;
    struct span span = {.output = shape->output.start + first,
                        .length = min(shape->run, shape->size[0] - (int)first)};
#define FOR_EACH_OPERAND(...)                                                                      \
    REPEAT(                                                                                        \
        MAX_OPERANDS, i, if (i < count) { __VA_ARGS__; })
    FOR_EACH_OPERAND(span.operands[i] =
                         shape->operands[i].start + first * shape->operands[i].stride[0]);
#pragma unroll
    for (int axis = 1; axis < MAX_AXES; axis++) {
        if (axis < shape->rank) {
            uint outer = axis + 1 < shape->rank ? row / shape->size[axis] : 0;
            uint position = row - outer * shape->size[axis];
            FOR_EACH_OPERAND(span.operands[i] += position * shape->operands[i].stride[axis]);
            span.output += position * shape->output.stride[axis];
            row = outer;
        }
    }
    return span;
}

#include "daemon/graph/placement.h"

struct placement placement_of(const struct tensor *tensor)
{
    if (tensor->placement.host)
        return tensor->placement;
    struct placement own = {0};
    for (int axis = 0; axis < tensor->shape.rank; axis++)
        own.strides[axis] = shape_product(&tensor->shape, axis + 1, tensor->shape.rank);
    return own;
}

int64_t buffer_elements(const struct tensor *tensor)
{
    return tensor_elements(tensor->placement.host ?: tensor);
}

bool placement_reshape(struct placement *placement, const struct shape *from,
                       const struct shape *to)
{
    struct placement result = {placement->host, placement->start, {0}};
    // From the inside out: the old axes taken so far leave `count` elements, `step` apart.
    int64_t count = 1, step = 1;
    for (int axis = to->rank - 1, old = from->rank - 1; axis >= 0; axis--) {
        for (; count % to->dims[axis]; old--) {
            if (from->dims[old] == 1)
                continue;
            if (count == 1)
                step = placement->strides[old];
            else if (placement->strides[old] != step * count)
                return false;
            count *= from->dims[old];
        }
        result.strides[axis] = step;
        step *= to->dims[axis];
        count /= to->dims[axis];
    }
    *placement = result;
    return true;
}

int64_t placement_pitch(struct placement placement, const struct shape *shape, int axis)
{
    const int64_t rows = shape_product(shape, 0, axis);
    const int64_t length = shape_product(shape, axis, shape->rank);
    if (!rows || !length)
        return length;
    return placement_reshape(&placement, shape, &SHAPE(rows, length)) && placement.strides[1] == 1
               ? placement.strides[0]
               : 0;
}

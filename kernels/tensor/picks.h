// Indices are a run's data, and so may hold anything.
#pragma once

#include "kernels/abi/index.h"
#include "kernels/tensor/storage.h"

// The slice that a pick names, or -1 if there is none. A negative index counts from the end.
static int picked_slice(global const uchar *indices, uint pick, const struct picks *picks)
{
    uint slice = 0;
    bool exists = true;
#pragma unroll
    for (int axis = 0; axis < MAX_AXES; axis++) {
        if (axis < picks->rank) {
            long index = load_integer(indices, pick * picks->rank + axis, picks->storage);
            index += index < 0 ? picks->size[axis] : 0;
            exists &= (ulong)index < (ulong)picks->size[axis];
            slice = slice * picks->size[axis] + (uint)index;
        }
    }
    return exists ? (int)slice : -1;
}

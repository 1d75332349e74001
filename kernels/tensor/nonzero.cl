// Lists the places of true elements. Each work-item counts one block, and then writes its rows.
#include "kernels/abi/index.h"

kernel void count_true(global const uchar *input, global int *counts, struct search search)
{
    if (get_global_id(0) >= (size_t)search.blocks)
        return;
    int first = get_global_id(0) * search.span, found = 0;
    for (int at = first; at < first + min(search.span, search.count - first); at++)
        found += input[at] != 0;
    counts[get_global_id(0)] = found;
}

static void write_place(global long *indices, int row, int at, const struct search *search)
{
#pragma unroll
    for (int axis = MAX_AXES - 1; axis >= 0; axis--) {
        if (axis < search->rank) {
            indices[row * search->rank + axis] = axis ? at % search->size[axis] : at;
            at /= search->size[axis];
        }
    }
}

// The counts alone say which rows are written, since the input may have changed meanwhile.
kernel void list_true(global const uchar *input, global const int *counts, global long *indices,
                      global int *count, struct search search)
{
    if (get_global_id(0) >= (size_t)search.blocks)
        return;
    int block = get_global_id(0), row = 0, total = 0;
    for (int other = 0; other < search.blocks; other++) {
        row += other < block ? counts[other] : 0;
        total += counts[other];
    }
    if (block == 0)
        *count = total;
    int first = block * search.span, end = first + min(search.span, search.count - first);
    int end_row = row + counts[block];
    for (int at = first; row < end_row; at++)
        if (at >= end || input[at])
            write_place(indices, row++, min(at, end - 1), &search);
    for (row = max(first, total); row < end; row++)
        write_place(indices, row, 0, &search);
}

// Copies of whole slices.
#include "kernels/tensor/slices.h"

// From [batch, outer, choices] to [batch, outer, count].
kernel void pick_slices(global const uchar *input, global const uchar *indices,
                        global uchar *output, struct slices slices, struct picks picks)
{
    if (get_global_id(0) >= (size_t)slices.items)
        return;
    uint slice = OWN_SLICE(slices), block = slice / picks.count;
    int picked = picked_slice(
        indices, block / picks.outer * picks.count + slice - block * picks.count, &picks);
    copy_slice(output, input, picked < 0 ? -1 : (int)block * picks.choices + picked, &slices);
}

// From [outer, size] to [outer, padded].
kernel void mirror_slices(global const uchar *input, global uchar *output, struct slices slices,
                          int size, int padded, int before, int repeats_edge)
{
    if (get_global_id(0) >= (size_t)slices.items)
        return;
    uint slice = OWN_SLICE(slices), block = slice / padded;
    int at = slice - block * padded - before;
    at = at < 0 ? -at - repeats_edge : at >= size ? size - 2 + repeats_edge - (at - size) : at;
    copy_slice(output, input, block * size + at, &slices);
}

kernel void regroup_pixels(global const uchar *input, global uchar *output, struct slices slices,
                           struct regrouping r)
{
    if (get_global_id(0) >= (size_t)slices.items)
        return;
    uint height = r.to_batch ? r.blocks[0] : r.space[0],
         width = r.to_batch ? r.blocks[1] : r.space[1];
    uint pixel = OWN_SLICE(slices), row = pixel / width, image = row / height;
    uint y = row - image * height, x = pixel - row * width;
    int source;
    if (r.to_batch) {
        uint place = image / r.images;
        y = y * r.block[0] + place / r.block[1] - r.before[0];
        x = x * r.block[1] + place % r.block[1] - r.before[1];
        bool is_inside = y < (uint)r.space[0] && x < (uint)r.space[1];
        source =
            is_inside ? (int)(((image - place * r.images) * r.space[0] + y) * r.space[1] + x) : -1;
    } else {
        y += r.before[0];
        x += r.before[1];
        image += (y % r.block[0] * r.block[1] + x % r.block[1]) * r.images;
        source = (image * r.blocks[0] + y / r.block[0]) * r.blocks[1] + x / r.block[1];
    }
    copy_slice(output, input, source, &slices);
}

// From [outer, size] to [outer, count], and then zero bytes.
kernel void keep_rows(global const uchar *input, global const int *wanted, global uchar *output,
                      global int *row_count, struct slices slices, int outer, int size)
{
    if (get_global_id(0) >= (size_t)slices.items)
        return;
    int count = clamp(*wanted, 0, size), slice = OWN_SLICE(slices);
    if (get_global_id(0) == 0)
        *row_count = count;
    copy_slice(output, input, slice < outer * count ? slice / count * size + slice % count : -1,
               &slices);
}

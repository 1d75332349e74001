// Copies of whole slices. A work-item takes a run of units in one slice of the output.
#include "kernels/tensor/chunks.h"
#include "kernels/tensor/picks.h"

#define OWN_SLICE(slices) ((uint)get_global_id(0) / (slices).runs_per_slice)

// A negative source gives the zero point.
INLINE void copy_slice(global uchar *output, global const uchar *input, int source,
                       const struct slices *slices)
{
    uint slice = OWN_SLICE(*slices);
    int first = ((uint)get_global_id(0) - slice * slices->runs_per_slice) * slices->run;
    int count = min(slices->run, slices->width - first), to = slice * slices->width + first;
    if (source < 0)
        fill_units(output, to, count, slices->unit, (uint2)slices->fill);
    else
        copy_units(output, to, input, source * slices->width + first, 1, count, slices->unit);
}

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

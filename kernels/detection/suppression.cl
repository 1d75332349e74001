// non_max_suppression, of one list of boxes.
#include "kernels/detection/greedy_nms.h"

// A box may be given by either of its diagonals.
kernel void order_corners(global const float4 *given, global float4 *boxes, int count)
{
    if (get_global_id(0) >= (size_t)count)
        return;
    float4 box = given[get_global_id(0)];
    int2 swapped = box.hi < box.lo;
    boxes[get_global_id(0)] =
        (float4)(select(box.lo, box.hi, swapped), select(box.hi, box.lo, swapped));
}

GROUP_KERNEL void suppress_list(global const void *scores, global const void *boxes,
                                global ulong *pending, global ulong *kept, struct greedy nms,
                                int rows, int capacity)
{
    local ulong space[REDUCE_SPACE];
    struct greedy_list list = {0, 0, rows, capacity};
    nms.boxes.storage = nms.scores.storage = STORAGE_F32; // constants, for the compiler's sake
    greedy_nms(scores, boxes, pending, kept, list, nms, space);
}

kernel void write_selection(global const ulong *kept, global int *indices, global float *scores,
                            global int *count, int capacity, int slots)
{
    int slot = get_global_id(0);
    ulong entry = slot < capacity ? kept[slot] : 0;
    if (slot < slots) {
        indices[slot] = entry ? entry_index(entry) : 0;
        scores[slot] = entry ? entry_score(entry) : 0;
    }
    if (entry ? slot + 1 == capacity || !kept[slot + 1] : slot == 0)
        *count = entry ? slot + 1 : 0;
}

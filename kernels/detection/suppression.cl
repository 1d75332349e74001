// non_max_suppression, of one list of boxes, and class_nms, of one for each class and image.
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

GROUP_KERNEL void suppress_lists(global const void *scores, global const void *boxes,
                                 global const float *iou_threshold,
                                 global const float *score_threshold, global ulong *pending,
                                 global ulong *kept, struct greedy nms, struct class_lists lists)
{
    local ulong space[REDUCE_SPACE];
    int own = GROUP_INDEX;
    struct greedy_list list = {own * lists.rows, own / lists.classes * lists.rows * 4, lists.rows,
                               lists.capacity};
    nms.boxes.storage = nms.scores.storage = STORAGE_F32;
    nms.iou_threshold = *iou_threshold;
    if (lists.has_score_threshold)
        nms.score_threshold = *score_threshold;
    greedy_nms(scores, boxes, pending + own * lists.rows, kept + own * lists.capacity, list, nms,
               space);
}

static int kept_count(global const ulong *kept, int capacity)
{
    int count = 0;
    while (count < capacity) {
        int middle = count + (capacity - count) / 2;
        if (kept[middle])
            count = middle + 1;
        else
            capacity = middle;
    }
    return count;
}

// One item for each row of the output. The one after the last writes the count.
kernel void join_selections(global const ulong *kept, global const long *limit,
                            global long *selected, global int *count, struct class_lists lists,
                            int rows)
{
    int row = get_global_id(0), before = 0, own = 0;
    if (row > rows)
        return;
    long most = lists.has_limit ? *limit : lists.capacity;
    int capacity = most < 0 ? 0 : most < lists.capacity ? (int)most : lists.capacity;
    for (; own < lists.count; own++) {
        int length = kept_count(kept + own * lists.capacity, capacity);
        if (before + length > row)
            break;
        before += length;
    }
    bool is_used = own < lists.count;
    if (row == rows) {
        *count = is_used ? rows : before;
        return;
    }
    selected[3 * row] = is_used ? own / lists.classes : 0;
    selected[3 * row + 1] = is_used ? own % lists.classes : 0;
    selected[3 * row + 2] = is_used ? entry_index(kept[own * lists.capacity + row - before]) : 0;
}

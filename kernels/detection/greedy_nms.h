// NMS that picks the best pending box, updates the others, and repeats. It needs no sort, allows
// scores to change, and suits short lists of kept boxes. One work-group handles one list.
#pragma once

#include "kernels/abi/greedy_nms.h"
#include "kernels/detection/elements.h"
#include "kernels/detection/geometry.h"
#include "kernels/detection/group.h"
#include "kernels/detection/ranking.h"

// One class of one image.
struct greedy_list {
    int first_score, first_box; // element positions
    int rows;
    int capacity; // of `kept`
};

#define REDUCERS (GROUP < 16 ? GROUP : 16)
#define REDUCE_SPACE (GROUP + REDUCERS)

static ulong group_max(ulong own, local ulong *space)
{
#if GROUP > 1
    space[REDUCERS + ITEM] = own;
    SYNC();
    if (ITEM < REDUCERS) {
        for (int i = ITEM; i < GROUP; i += REDUCERS)
            own = max(own, space[REDUCERS + i]);
        space[ITEM] = own;
    }
    SYNC();
    for (int i = 0; i < REDUCERS; i++)
        own = max(own, space[i]);
#endif
    return own;
}

static float4 greedy_box(global const void *boxes, ulong entry, struct greedy_list list,
                         struct greedy job)
{
    return load_real4(boxes, list.first_box + entry_index(entry) * job.box_stride, 1, job.boxes);
}

// The entry for `box` after `best` was kept, or 0 if it is dropped.
static ulong decay(ulong entry, float4 box, float4 best, struct greedy job)
{
    // Most pairs are far below the threshold, and need no division.
    float areas = box_area(best, job.one) + box_area(box, job.one);
    bool far = job.method < METHOD_GAUSSIAN &&
               box_intersection(best, box, job.one) < 0.49F * job.iou_threshold * areas;
    float iou = far ? 0 : box_iou(best, box, job.one);
    bool close = too_close(iou, job.iou_threshold, job.nnapi);
    float factor = 1;
    if ((job.method == METHOD_HARD || job.method == METHOD_HARD_AND_GAUSSIAN) && close)
        return 0;
    if (job.method == METHOD_LINEAR && close)
        factor = 1 - iou;
    if (job.method >= METHOD_GAUSSIAN && iou > 0)
        factor = exact_exp(exact_divide(-iou * iou, job.sigma));
    uint key = entry_key(entry);
    if (factor != 1)
        key = score_key(flush_tiny(flush_tiny(entry_score(entry)) * factor));
    return key >= score_key(job.min_score) ? make_entry(key, entry_index(entry)) : 0;
}

// Each item keeps its own entries in every GROUP-th place of `pending`, closed up and ended by a 0,
// so a later dispatch can go on from there. `kept` gets the picks in order, then zeros.
static void greedy_nms(global const void *scores, global const void *boxes, global ulong *pending,
                       global ulong *kept, struct greedy_list list, struct greedy job,
                       local ulong *space)
{
    ulong own_best = 0;
    int end = ITEM;
    if (job.first_pick == 0) {
        uint least = score_key(job.score_threshold) + !job.takes_equal_score;
        FOR_SHARED (row, list.rows) {
            int position = list.first_score + row * job.score_stride;
            ulong entry = make_entry(score_key(load_real(scores, position, job.scores)), row);
            if (entry_key(entry) >= least && !box_is_nan(greedy_box(boxes, entry, list, job))) {
                pending[end] = entry;
                end += GROUP;
                own_best = max(own_best, entry);
            }
        }
        FOR_SHARED (i, list.capacity)
            kept[i] = 0;
    } else {
        for (; end < list.rows && pending[end]; end += GROUP)
            own_best = max(own_best, pending[end]);
    }

    int last_pick = min(job.first_pick + job.picks, list.capacity);
    for (int pick = job.first_pick; pick < last_pick; pick++) {
        ulong best = group_max(own_best, space);
        if (!best)
            break;
        if (ITEM == 0)
            kept[pick] = best;
        float4 best_box = greedy_box(boxes, best, list, job);
        int old_end = end;
        own_best = 0;
        end = ITEM;
        FOR_SHARED (i, old_end) {
            ulong entry = pending[i];
            entry = entry == best
                        ? 0
                        : decay(entry, greedy_box(boxes, entry, list, job), best_box, job);
            if (entry) {
                pending[end] = entry;
                end += GROUP;
                own_best = max(own_best, entry);
            }
        }
    }
    if (end < list.rows)
        pending[end] = 0;
}

// The rank of a kept entry among all its image's, or any number from `limit` up if it is that low.
static int contest_rank(global const ulong *lists, int own_class, int own_place,
                        struct contest contest)
{
    uint own_key = entry_key(lists[own_class * contest.capacity + own_place]);
    int rank = 0;
    for (int rival = 0; rival < contest.classes && rank < contest.limit; rival++) {
        for (int place = 0; place < contest.capacity && rank < contest.limit; place++) {
            uint key = entry_key(lists[rival * contest.capacity + place]);
            bool wins_tie = rival == own_class ? place < own_place : rival < own_class;
            if (key > own_key || (key == own_key && wins_tie))
                rank++;
            else if (key == 0 || contest.descending)
                break;
        }
    }
    return rank;
}

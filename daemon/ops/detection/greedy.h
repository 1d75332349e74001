// The host's side of kernels/detection/greedy_nms.h.
#pragma once

#include "daemon/ops/detection/nms.h"
#include "kernels/abi/greedy_nms.h"

enum { GREEDY_GROUP = 256 };

// A dispatch makes only so many picks, to bound its time on a list of `rows`. `capacity` is all
// the picks that there can be.
static inline int32_t greedy_picks(const struct plan *plan, int64_t rows, int64_t capacity,
                                   int method)
{
    enum { MAX_DISPATCHES = 1 << 14 };
    const int64_t pairs =
        (plan->device.is_cpu ? 1 << 16 : 1 << 20) / (method >= METHOD_GAUSSIAN ? 4 : 1);
    return (int32_t)max64(divide_up(pairs, max64(rows, 1)), divide_up(capacity, MAX_DISPATCHES));
}

// Of one item in such a dispatch. Each pair waits for a box that lies apart from the others.
static inline int64_t greedy_work(const struct greedy *nms, int64_t rows, int64_t capacity,
                                  size_t group)
{
    const int64_t passes = min64(nms->picks, capacity - nms->first_pick) + 1;
    return passes * divide_up(rows, (int64_t)group) * 2 * PAIR_WORK *
           (nms->method >= METHOD_GAUSSIAN ? 4 : 1);
}

// How many entries contest_rank may look at.
static inline int64_t contest_steps(const struct contest *contest, int64_t capacity)
{
    const int64_t all = contest->classes * capacity;
    return contest->limit < 0    ? 0
           : contest->descending ? min64(all, (int64_t)contest->limit + contest->classes)
                                 : all;
}

// For the operators of kernels/detection/suppression.cl.
struct suppression {
    program_id program;
    size_t group;
    buffer_id boxes; // with their corners in order
};
struct suppression suppression_begin(const struct tensor *boxes, struct nms_form form,
                                     struct plan *plan);

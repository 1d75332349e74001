// A team is the work-items along dimension 1 of a work-group, which share one reduction. Its size
// is a power of two. Dimension 0 holds independent teams.
#pragma once

#include "kernels/abi/tensor.h"

// Leaves in every member's `value` the result of `combined`, an expression of `value` and `other`.
// `shared` has MAX_TEAM entries. Every work-item of the group must get here.
#define REDUCE_IN_TEAM(type, shared, value, combined)                                              \
    do {                                                                                           \
        const int width = get_local_size(0);                                                       \
        const int slot = get_local_id(1) * width + get_local_id(0);                                \
        barrier(CLK_LOCAL_MEM_FENCE);                                                              \
        shared[slot] = value;                                                                      \
        for (int active = get_local_size(1) / 2; active > 0; active /= 2) {                        \
            barrier(CLK_LOCAL_MEM_FENCE);                                                          \
            if ((int)get_local_id(1) < active) {                                                   \
                type other = shared[slot + active * width];                                        \
                shared[slot] = value = combined;                                                   \
            }                                                                                      \
        }                                                                                          \
        barrier(CLK_LOCAL_MEM_FENCE);                                                              \
        value = shared[get_local_id(0)];                                                           \
    } while (0)

// Reductions across dimension 1 of a work-group, whose work-items are called lanes. Dimension 0
// holds independent reductions. The number of lanes is a power of two.
#pragma once

#include "kernels/tensor/arguments.h"

// Leaves in every lane's `value` the result of `combined`, an expression of `value` and `other`.
// `shared` has MAX_LANES entries. Every work-item of the group must get here.
#define REDUCE_LANES(type, shared, value, combined)                                                \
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

// The family "pool", for the operators that can be seen as a pooling.
#pragma once

#include "daemon/ops/tensor/common.h"

// The job of the family "pool".
struct pool_job {
    buffer_id input;
    const struct tensor *output;
    struct pool_args args;
};

// For a variant's `fits`.
bool pools_floats(const void *job, const struct plan *plan);

// The most pixels that a window holds.
static inline int64_t pool_terms(const struct pool_args *args)
{
    return min64(args->size[0], args->input[0]) * min64(args->size[1], args->input[1]);
}

// Refuses an 8-bit sum that could pass 32 bits.
bool require_summable(const struct tensor *input, int64_t count, struct status *status);

// `args` needs only the function, the geometry and the rescale.
struct pool_args complete_pool_args(const struct node *node, struct pool_args args,
                                    struct real_range range);

// Likewise. `input` holds the node's input.
void dispatch_pool(struct plan *plan, const struct node *node, buffer_id input,
                   struct pool_args args, struct real_range range);

// Whether a pooling's one window is the whole image, which the arguments then have as one row.
bool pools_whole_images(const struct node *node, struct pool_args *args);

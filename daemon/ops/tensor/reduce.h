// What fused nodes need to know of a checked reduction.
#pragma once

#include "daemon/ops/tensor/common.h"

// The job of the family "reduce". The input is [outer, depth, inner].
struct reduction {
    const struct node *node;
    buffer_id input;
    int64_t depth, inner;
};

// A set, with one bit for each axis.
unsigned reduced_axes(const struct node *node);

// Whether it is a mean that the pooling kernel takes.
bool is_pooled_mean(const struct node *node);

// False unless the reduced axes are neighbours.
bool reduces_one_run(const struct node *node, struct reduction *reduction);

// Whether the node is a mean of bytes or floats over all the pixels of each image. The arguments
// then have them as one row, size[1] long.
bool averages_whole_images(const struct node *node, struct pool_args *args);

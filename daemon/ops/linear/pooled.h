// A mean over each image and the one or two fully connected layers that read it, as one
// node: the gate of a squeeze-and-excite block, or the end of a classifier. Only a pass makes one.
#pragma once

#include "daemon/graph/graph.h"

// The job of the family "pooled". These nodes are no longer in the graph.
struct pooled {
    const struct node *pool;
    const struct node *middle, *last; // the middle layer may be NULL
};

// Its parameters are a struct pooled, and its inputs all that those read.
extern const struct op op_pooled;

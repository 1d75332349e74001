// What the tuner puts in place of the planner's rules. It goes by layers' shapes, so it holds for
// any weights and in any graph.
#pragma once

#include "daemon/plan/variant.h"

struct node;

// A variant with one of its settings, for one layer.
struct pick {
    uint64_t layer;
    variant_id variant;
    uint32_t setting;
};

// Zeros change nothing.
struct tuning {
    const struct pick *picks; // in the order of their layers; used where they fit
    size_t count;
    bool separate_layers; // no kernel computes several convolutions
};

// A hash of the operator, and of its tensors' types and shapes.
uint64_t layer_signature(const struct node *node);

// For qsort.
int picks_compare(const void *a, const void *b);
// NULL if there is none.
const struct pick *tuning_find(const struct tuning *tuning, uint64_t layer);

// The 8-bit softmax, for its variants and the pass that gives it a table.
#pragma once

#include "daemon/ops/tensor/byte_map.h"

// One whose results go on through a table. Only a pass makes one.
struct mapped_softmax {
    const struct node *softmax; // no longer in the graph
    const struct byte_map *map;
};

extern const struct op op_softmax_map;

struct byte_softmax {
    buffer_id input, output;
    buffer_id table, map; // the exponentials, and the table that follows or 0
    int64_t rows, depth;
    int flip;
};

// Adds its tables to the plan.
struct byte_softmax byte_softmax_of(const struct node *node, struct plan *plan);
// For a node of the family. It is 8-bit, no logarithm, and its rows have at most SHORT_ROW bytes.
bool softmax_has_short_rows(const void *job, const struct plan *plan);

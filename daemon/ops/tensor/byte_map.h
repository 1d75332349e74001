// Element-wise nodes that lead from one 8-bit tensor to another, and so amount to a table. The
// device fills it once, by running the nodes' own kernels on all 256 bytes.
#pragma once

#include "daemon/ops/tensor/common.h"

enum { MAX_MAP_STEPS = 16, MAP_ENTRIES = 256 };

// The steps are no longer in the graph. They read the source, fixed operands and each other.
struct byte_map {
    struct tensor *source;
    struct node *steps[MAX_MAP_STEPS]; // the last to run comes first
    size_t count;
};

// Its parameters are a byte_map. Only a pass makes one.
extern const struct op op_byte_map;

static inline struct tensor *byte_map_result(const struct byte_map *map)
{
    return map->steps[0]->outputs[0];
}

// Whether this input is the same for every element, and in every run.
bool is_fixed_operand(const struct node *node, size_t place);

bool can_be_map_step(const struct node *node);

// The result for each stored byte, read as unsigned.
buffer_id byte_map_table(const struct byte_map *map, struct plan *plan);

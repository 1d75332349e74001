// An 8-bit softmax whose results go on through a table. Only a pass makes one.
#pragma once

#include "daemon/ops/tensor/byte_map.h"

struct mapped_softmax {
    const struct node *softmax; // no longer in the graph
    const struct byte_map *map;
};

extern const struct op op_softmax_map;

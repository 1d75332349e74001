// What a model file says of itself, whether or not it can run.
#pragma once

#include "daemon/graph/graph.h"

enum { MAX_OUTLINED_OPERATORS = 256 };

struct outline {
    // It has ports and no nodes. Its tensors are unchecked, and a type that graphs lack is 0.
    struct graph *graph;
    struct {
        const char *name; // the file's
        uint32_t count;
    } operators[MAX_OUTLINED_OPERATORS];
    size_t operator_count;
};

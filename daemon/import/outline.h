// The ports and operators of a graph, or those that a model file states though it cannot run.
#pragma once

#include "daemon/graph/graph.h"

enum { MAX_OUTLINED_OPERATORS = 256 };

struct outline {
    // A file's has ports and no nodes. Its tensors are unchecked, and a type that graphs lack is 0.
    struct graph *graph;
    struct {
        const char *name;
        uint32_t count;
    } operators[MAX_OUTLINED_OPERATORS]; // in the order of first use
    size_t operator_count;
};

// The name must last as long as the outline.
void outline_count(struct outline *outline, const char *name);

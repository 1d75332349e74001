// A cone is a node, and nodes before it whose results nothing outside the cone reads. A pass grows
// one from its tip, and puts a single node in its place.
#pragma once

#include "daemon/graph/edit.h"

enum { MAX_CONE_NODES = 16 };

struct cone {
    // Whether the cone may have the node, and whether an input of one is part of the front.
    bool (*takes)(struct node *node, void *context);
    bool (*counts)(const struct node *node, size_t place);
    void *context;

    struct node *nodes[MAX_CONE_NODES]; // each comes before those that it reads
    size_t count;
    // The front is what the nodes read and do not write.
    struct tensor *front[MAX_CONE_NODES * 2 * MAX_PORTS];
    size_t uses[MAX_CONE_NODES * 2 * MAX_PORTS], width;
};

// Each adds one node, or is false.
bool cone_start(struct cone *cone, struct node *tip);
bool cone_grow(struct cone *cone);

// Replaces the first `count` nodes, and pins what they read beside the front.
bool cone_replace(const struct cone *cone, size_t count, struct graph *graph,
                  const struct node_spec *spec, struct status *status);

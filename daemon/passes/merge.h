// What the passes that make one node of several layers share.
#pragma once

#include "daemon/graph/edit.h"

// Puts a node in the place of `kept`, the only one of its layers' nodes that is still in the graph.
// `spec` needs no name and no inputs: those are "operands", all that the layers read from outside.
// A layer may be NULL.
bool merge_layers(struct graph *graph, struct node *kept, struct node_spec spec,
                  const struct node *const *layers, size_t count, struct status *status);

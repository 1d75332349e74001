// Removes dispatches, and the memory traffic between them, without changing any result.
#pragma once

#include "daemon/graph/graph.h"

// The nodes to lower, in the places of graph.nodes; one without an operator was absorbed. The graph
// itself is left alone. NULL if the plan has failed.
const struct node *graph_fuse(const struct graph *graph, struct plan *plan);

// Models compute their own sizes: a shape is sliced, multiplied and joined, and then given to a
// reshape. An importer needs those numbers at once, so the host works out small nodes whose inputs
// it knows. The values serve only as parameters. The nodes stay, for any reader that wants data.
#pragma once

#include "daemon/graph/graph.h"

// A node costs at most this many values, and a few steps for each of them and of its inputs.
enum { MAX_FOLDED = 64 };

// Whether it is a constant or folded, and of a type that holds sizes.
bool tensor_is_known(const struct tensor *tensor);
double known_value(const struct tensor *tensor, int64_t index);

// For a checked node. It is left as it is unless it can be folded. False if memory ran out.
bool fold_node(struct graph *graph, const struct node *node);

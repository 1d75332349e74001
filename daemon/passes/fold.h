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

// The steps of folding, for those who know less of a node's inputs or have other values for them.

// An element of one of a node's inputs.
struct origin {
    size_t place;
    int64_t index;
};
// Where an element of the output is copied from. False unless that is known.
bool fold_origin(const struct node *node, int64_t index, struct origin *origin);
// An operand that is shorter than the output repeats. The first stands for one that is missing.
struct origin broadcast_origin(const struct node *node, size_t place, int64_t index);
// An element-wise node's function, or a reduction's step. False if the host lacks it.
bool fold_combine(const struct node *node, double a, double b, double *result);
bool reduces_whole(const struct node *node);

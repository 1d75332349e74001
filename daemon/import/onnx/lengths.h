// Lengths that depend on the data, and what is known at load of the numbers that models compute
// from them. value.h has the model.
#pragma once

#include "daemon/import/onnx/node.h"

struct length *length_new(struct onnx_node *node, struct tensor *count, int64_t most);
// In proportion to another.
struct length *length_scaled(struct onnx_node *node, struct length *length, int64_t most);
// At most `most`.
struct length *length_cut(struct onnx_node *node, struct length *length, int64_t most);
// Of two axes that a valid run makes equally long.
struct length *length_shared(struct length *a, struct length *b);
// Says that a reader may reach any place within it.
void length_need_all(struct length *length);
struct tensor *length_count(struct onnx_node *node, struct length *length);
// Whether `length` is 0 whenever `other` is.
bool length_ends_with(const struct length *length, const struct length *other);

// What is known of the elements that a node on these inputs writes. NULL if nothing is, or if they
// are all known, and then folded.
const struct size *sizes_after(struct onnx_node *node, const struct node *step,
                               struct values inputs);

// What several of the passes in simplify.h look for.
#pragma once

#include "daemon/passes/simplify.h"

// A convolution of any kind or a matrix product. Its first two inputs are the operands.
bool is_product(const struct node *node);
// Of the weights, the axis along which a product's output channels lie.
int channel_axis_of(const struct node *product);
// NULL if it has none.
struct tensor *bias_of(const struct node *product);
// The same kind of product with other operands.
struct tensor *compose_product(struct composer *composer, const struct node *product,
                               const void *params, const struct tensor *encoding,
                               struct tensor *const operands[3]);

// The node whose result is read by nothing but the tensor's one reader, perhaps through a reshape.
struct node *sole_producer(const struct tensor *tensor);
bool is_clamped(const struct node *node);
// A copy of the node's parameters, with a clamp that rounds to `encoding` as `quantize` would.
void *params_for_bytes(struct composer *composer, const struct node *node,
                       const struct tensor *encoding);

// How many of the node's leading inputs it only picks elements from, or pads with zeros. It then
// gives the same before and after quantizing.
size_t moved_inputs(const struct node *node);
bool keeps_element_order(const struct shape *input, struct permutation order);

// Whether it is a `quantize_to_even`.
bool quantizes(const struct node *node);
// The 8-bit tensor that this one is dequantized from, or NULL. The first takes no per-channel one.
struct tensor *bytes_behind(const struct tensor *tensor);
struct tensor *weights_behind(const struct tensor *tensor);
// An element of a constant, or of one that is quantized and dequantized. False for any other
// tensor.
bool real_constant(const struct tensor *tensor, int64_t index, double *value);
// As `quantize` with ties to even would store it.
int32_t stored_even(float value, const struct tensor *encoding);

// If a pad only appends zeros to the channels for the tensor's one reader, it is removed, and this
// gives its input. Else the tensor.
struct tensor *take_unpadded(struct graph *graph, struct tensor *tensor);

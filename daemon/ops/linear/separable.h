// A chain of separable blocks as one node, which only passes make. A block is a depthwise
// convolution, the pointwise one that reads it, and perhaps a second that reads that. The first
// block may start with a gate instead: a mul by one factor for each image and channel. Each later
// block reads only what the block before it gives.
#pragma once

#include "daemon/ops/linear/convolution.h"

enum { FIRST_LAYER, POINTWISE_LAYER, SECOND_LAYER, MAX_LAYERS };
// A chain cannot be sliced, so this keeps it to a few hundred microseconds.
enum { MAX_CHAIN_BLOCKS = 24 };

// These nodes are no longer in the graph. The second layer may be NULL.
struct separable_block {
    const struct node *layers[MAX_LAYERS];
};

// The node's parameters, and the job of the family "separable".
struct separable_chain {
    const struct separable_block *blocks;
    int count;
};

// Its inputs are all that the layers read from outside, and its outputs those of the last block.
extern const struct op op_separable;

static inline bool is_gated(const struct separable_block *block)
{
    return block->layers[FIRST_LAYER]->op == &op_mul;
}

// What the first layer reads: an image, and the factors of a gate or NULL.
struct tensor *separable_input(const struct separable_block *block);
struct tensor *separable_gate(const struct separable_block *block);
// What the pointwise layer adds, or NULL.
const struct tensor *separable_addend(const struct separable_block *block);
// NULL for a layer that is not there.
struct tensor *separable_result(const struct separable_block *block, int layer);

// False unless the node is an NHWC convolution that may be this layer of a block.
bool separable_read(const struct node *node, int layer, struct convolution *convolution);

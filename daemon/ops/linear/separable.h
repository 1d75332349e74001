// A chain of separable blocks as one node, which only passes make. A block is a depthwise_conv2d,
// the pointwise conv2d that reads it, perhaps with an add, and perhaps a second conv2d that reads
// that. Each later block reads only what the block before it gives.
#pragma once

#include "daemon/ops/linear/convolution.h"

enum { DEPTHWISE_LAYER, POINTWISE_LAYER, SECOND_LAYER, MAX_LAYERS };

struct separable_layer {
    const Armcld__V1__ConvolutionParams *params;
    bool has_bias;
    struct tensor result;
};

struct separable_block {
    struct separable_layer layers[MAX_LAYERS];
    int layer_count;
    const Armcld__V1__ArithmeticParams *add; // after the pointwise layer, or NULL
    struct tensor sum;
    bool result_first;              // among the add's operands
    bool reads_second, adds_second; // which of the results of the block before
};

// The node's parameters.
struct separable_blocks {
    const struct separable_block *items;
    size_t count;
};

// The node's inputs: the first block's input and addend, then each layer's weights and any bias.
enum { CHAIN_INPUT, CHAIN_ADDEND, CHAIN_CONSTANTS };

// The job of the family "separable". A pass asks about one before it makes the node.
struct separable_chain {
    struct separable_blocks blocks;
    struct tensor *const *inputs;
    size_t input_count;
    struct tensor *output, *second_output; // of the last block; the second may be NULL
};

extern const struct op op_separable;

struct separable_chain separable_chain_of(const struct node *node);

// What a block gives after any add, and what its second layer gives or NULL.
const struct tensor *separable_output(const struct separable_block *block);
const struct tensor *separable_second_output(const struct separable_block *block);

// Reads a block's layers. `constant` starts at CHAIN_CONSTANTS, and moves on to the next block's.
bool separable_read(const struct separable_chain *chain, size_t index, size_t *constant,
                    struct convolution layers[MAX_LAYERS], struct status *status);

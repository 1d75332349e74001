// A chain of separable blocks.
#pragma once

#include "kernels/abi/depthwise.h"
#include "kernels/abi/stage.h"

struct chain_layer {
    int weights, table;                      // offsets among the constants
    int depth, padded_depth, columns, pitch; // `pitch` is that of its results in local memory
    unsigned fill;
    int weight_zero_point;
    struct stage stage;
};

// The place of a tensor that has a buffer of its own, and of none.
enum { OUTSIDE = -1, ABSENT = -2 };

struct chain_block {
    struct depthwise d;
    struct chain_layer depthwise, pointwise, second;
    int pixels, tile_rows;
    int first_tile, end_tile;                   // numbered through the chain
    int widest;                                 // the most tiles that it or a later block has
    int input, residual, output, second_output; // places in `between`
};

// At the start of `between`, in a line each.
enum { TILES_TAKEN = 0, TILES_DONE = 32, COUNTER_BYTES = 256 };

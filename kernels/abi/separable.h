// A chain of separable blocks.
#pragma once

#include "kernels/abi/depthwise.h"
#include "kernels/abi/stage.h"
#include "kernels/abi/tensor.h"

// Depths count bytes.
struct chain_layer {
    int weights, table;                      // offsets among the constants
    int depth, padded_depth, columns, pitch; // `pitch` is that of its results in local memory
    unsigned fill;
    int weight_zero_point;
    int bends; // its results go through a table, or through the program's activation
    union {
        struct stage bytes;
        struct {
            struct real_stage stage;
            struct real_epilogue epilogue;
            int slopes; // among the constants
        } halves;
        struct binary_quantization gate; // its `a` is the image
    } ending;
};

// The place of a tensor that has a buffer of its own, and of none.
enum { OUTSIDE = -1, ABSENT = -2 };

struct chain_block {
    struct depthwise d;
    struct chain_layer first, pointwise, second;
    int is_gated;
    int pixels, tile_rows;
    int first_tile, end_tile;                   // numbered through the chain
    int widest;                                 // the most tiles that it or a later block has
    int input, residual, output, second_output; // places in `between`
};

// At the start of `between`, in a line each.
enum { TILES_TAKEN = 0, TILES_DONE = 32, COUNTER_BYTES = 256 };

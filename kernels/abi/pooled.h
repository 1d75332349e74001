// A mean over each image, and the small layers that follow it.
#pragma once

#include "kernels/abi/stage.h"
#include "kernels/abi/tensor.h"

#define MAX_POOLED_WIDTH 2048 // the channels that a work-group holds

struct pooled_layer {
    int depth, columns;
    struct byte_encoding input, weights;
    int has_bias, has_map;
    int kind, before, after, low, high; // of its output stage
};

struct pooled_real_layer {
    int depth, columns, has_bias;
    int function, is_gated; // of its activation; a gated logistic is a swish
    float low, high, alpha;
};

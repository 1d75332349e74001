// Small graphs of constants, and what they must give. tests/harness/known_answers.py writes them
// from the tests' reference code. known_graph.h explains how they are filled and checked.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct known_answer {
    const char *family;
    const char *graph; // serialized
    size_t graph_size;
    // It is asked only for what no other covers, and planned as for one compute unit, which gives
    // it the tiles of a large layer.
    bool is_large;
    bool in_half; // as a client may ask
    // Of the valid rows of each output, one after another: their digest, or where a device may
    // round otherwise, their values.
    uint64_t digest;
    const float *values;
    size_t value_count;
};

// Up to a NULL family, the plainest of each family first.
extern const struct known_answer known_answers[];

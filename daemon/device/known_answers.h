// Small graphs of constants, and what they must give. tests/harness/known_answers.py writes them
// from the tests' reference code.
#pragma once

#include <stddef.h>

struct known_answer {
    const char *op;
    const char *graph; // serialized
    size_t graph_size;
    const char *answer; // the valid rows of each output in turn
    size_t answer_size;
};

// Up to a NULL op. A variant is tested on the first graph that can use it.
extern const struct known_answer known_answers[];

// The job of the family "arg_max", which arg_min uses too.
#pragma once

#include "daemon/ops/tensor/common.h"

// The input is [rows / inner, depth, inner].
struct arg_max {
    buffer_id input, output;
    int64_t rows, depth, inner;
    enum storage storage;
    int flip;     // the bits to invert, for the wanted element to be the largest
    bool is_wide; // the output is S64
};

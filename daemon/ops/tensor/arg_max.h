// The job of the family "arg_max".
#pragma once

#include "daemon/ops/tensor/common.h"

// The input is [rows / inner, depth, inner].
struct arg_max {
    buffer_id input, output;
    int64_t rows, depth, inner;
    int flip;     // of bytes; negative for floats
    bool is_wide; // the output is S64
};

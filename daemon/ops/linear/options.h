// Compiler options for kernels/primitives.h, lanes.h and requantize.h.
#pragma once

#include "daemon/ops/linear/stage.h"

struct options {
    char text[224];
};

// For vectors of `lanes` channels, stored in rows of `row_length`. `stage` is NULL for floats.
struct options lane_options(const struct plan *plan, const struct linear *linear,
                            const struct stage_setup *stage, int lanes, int64_t row_length);

// How many channels an item takes, unless it uses dot products.
int lanes_for(const struct plan *plan, const struct linear *linear);

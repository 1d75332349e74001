// Compiler options for kernels/primitives.h, lanes.h and requantize.h.
#pragma once

#include "daemon/ops/linear/stage.h"

struct options {
    char text[224];
};

// The best dot product among `features`, or none, which leaves plain C.
const char *dot_option(unsigned features);

// For vectors of `lanes` channels, stored in rows of `row_length`. `stage` is NULL for floats.
struct options lane_options(const struct device_info *device, const struct linear *linear,
                            const struct stage_setup *stage, int lanes, int64_t row_length);

// The lanes that suit plain vector code.
static inline int device_lanes(const struct device_info *device)
{
    return device->features & FEATURE_X86_AVX2 ? 8 : 4;
}

// Depthwise convolution as CPUs do it: an item takes a segment of one output row, through all
// channels.
#pragma once

#include "daemon/ops/linear/depthwise_conv2d.h"

enum {
    SEGMENT_CHANNELS = 16, // in a vector
    // Output pixels whose inputs stay in the first cache from one vector of channels to the next.
    SEGMENT = 32,
};

// Whether an item can take a segment of this convolution, of whatever type and channels.
bool segments_cover(const struct convolution *convolution);
// For the `fits` of a variant that takes whole vectors of bytes, and no depth multiplier.
bool segments_fit(const void *job, const struct plan *plan);

struct dispatch segments_dispatch(const struct depthwise *d, program_id program,
                                  const char *kernel);

// `zero_point` is what the kernel leaves in the input.
void segments_launch(const struct convolution *convolution, struct depthwise d,
                     struct stage_setup stage, program_id program, const char *kernel,
                     int zero_point, struct plan *plan);

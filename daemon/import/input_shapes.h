// The load option that sets a model's open sizes, for any format.
#pragma once

#include "daemon/graph/graph.h"
#include "daemon/import/options.h"

// For `open_axes`, where the file does not even state a rank.
#define ANY_SHAPE (~0U)

// Such as "[1,?,?,3]".
struct shape_text open_shape_text(const struct tensor *input);

// The inputs are as the file states them. Each whose shape is given is marked as stated.
bool set_input_shapes(struct tensor *const *inputs, size_t count,
                      const struct import_options *options, struct status *status);

// What a client may ask of any model file.
#pragma once

#include "daemon/graph/tensor.h"

struct input_shape {
    const char *name; // if NULL, the input is the one at `index`
    uint32_t index;
    struct shape shape;
};

// Zeros keep the model as it is.
struct import_options {
    uint32_t batch_size;
    const struct input_shape *input_shapes;
    size_t input_shape_count;
    bool open_batch_is_one; // for a caller that cannot be asked, if the file stores no size for it
};

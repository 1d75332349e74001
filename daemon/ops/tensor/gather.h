// One kernel does slices, transposes and padding: it copies a view of its input to a dense output.
#pragma once

#include "daemon/ops/tensor/common.h"

// Along an axis, `extent` elements of the input, `stride` bytes apart, lie after `before` elements
// of padding. More padding fills the rest of `size`.
struct view_axis {
    int64_t size, stride, before, extent;
};

struct view {
    int rank;
    struct view_axis axes[MAX_RANK];
    int64_t start; // in bytes
};

// All of a tensor, as it is stored.
struct view view_of(const struct tensor *tensor);

// Padding holds the input's zero point.
void gather_view(struct plan *plan, const struct tensor *input, const struct view *view,
                 buffer_id output);

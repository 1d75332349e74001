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
    int64_t start;              // in bytes
    const struct tensor *value; // one element, for the padding. Without it, that is the zero point
};

// All of a tensor, as it is stored.
struct view view_of(const struct tensor *tensor);

// The input of a checked strided_slice or transpose, as its output has it.
struct view slice_view(const struct node *node);
struct view transposed_view(const struct node *node);

// Four bytes of elements that are at the zero point.
int32_t fill_pattern(const struct tensor *tensor);

void gather_view(struct plan *plan, const struct tensor *input, const struct view *view,
                 buffer_id output);

// For an operator that only gathers its first input.
bool gather_takes_view(const struct node *node, const struct tensor *tensor,
                       const struct placement *placement, const struct plan *plan);

// A view is a tensor that lies within another, such as a slice that is never copied out, or a part
// of a concatenation that is written in its place.
#pragma once

#include "daemon/graph/tensor.h"

// Of any tensor. One that is no view has no host.
struct placement placement_of(const struct tensor *tensor);

// How many elements the tensor's buffer holds.
int64_t buffer_elements(const struct tensor *tensor);

// Describes the same elements in another shape. False if no strides can.
bool placement_reshape(struct placement *placement, const struct shape *from,
                       const struct shape *to);

// Takes the axes from `axis` on as one row, and gives the distance between rows. 0 if a row has
// gaps, or the rows are not evenly spaced.
int64_t placement_pitch(struct placement placement, const struct shape *shape, int axis);

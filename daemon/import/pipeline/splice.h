// Copies one graph into another.
#pragma once

#include "daemon/passes/compose.h"

// `inputs` stand for the model's. The first may have variable rows, as many as the model's batch
// or, if that is 1, more. Returns the copy of each tensor, by id. The model must outlive the
// composer's graph.
struct tensor **splice_model(struct composer *composer, const struct graph *model,
                             struct tensor *const *inputs);

// The tensor with a fixed shape. `count`, unless NULL, receives its true number of rows.
struct tensor *with_all_rows(struct composer *composer, struct tensor *tensor,
                             struct tensor **count);

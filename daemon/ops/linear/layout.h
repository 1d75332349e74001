// Between NCHW and NHWC.
#pragma once

#include "daemon/ops/rules.h"

// Transposes each [rows, columns] matrix of a buffer that has the tensor's type and batch.
void layout_transpose(struct plan *plan, const struct tensor *tensor, buffer_id to, buffer_id from,
                      int64_t rows, int64_t columns);

// The job of the family "layout".
struct transposition {
    buffer_id to, from;
    int element_bytes;
    int64_t batch, rows, columns;
};

// A narrower matrix would leave most of a square empty.
enum { MIN_SQUARE_SIDE = 16 };

// Completes the dispatch for one matrix with the batch and the arguments.
void layout_launch(const struct transposition *job, struct dispatch dispatch, struct plan *plan);

// Between NCHW and NHWC.
#pragma once

#include "daemon/plan/plan.h"

// Transposes each [rows, columns] matrix of a buffer that has the tensor's type and batch.
void layout_transpose(struct plan *plan, const struct tensor *tensor, buffer_id to, buffer_id from,
                      int64_t rows, int64_t columns);

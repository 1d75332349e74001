// Any function from one 8-bit tensor to another is a table look-up.
#pragma once

#include "daemon/ops/tensor/common.h"

// Takes the input less its zero point, and gives the output less its own, before saturation.
typedef int32_t table_function(const struct node *node, int32_t steps);

void lower_look_up(const struct node *node, struct plan *plan, table_function *function);

#pragma once

#include "daemon/ops/tensor/common.h"

// Whether the node is a quantize_to_even, or has the parameter `ties_to_even` set.
bool has_even_ties(const struct node *node);

// The numbers that a kernel needs for such an add, sub or mul.
struct ratios even_ratios(enum function function, struct real_range real_range,
                          const struct tensor *a, const struct tensor *b,
                          const struct tensor *output);

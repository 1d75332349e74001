#pragma once

#include "daemon/passes/compose.h"

// For a transpose whose result is reshaped to `target`: the same with the transpose last. NULL if
// that would move the elements twice.
struct tensor *reshape_then_transpose(struct composer *composer, const struct node *transpose,
                                      const struct tensor *target);

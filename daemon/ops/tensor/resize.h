// What the variants of the families "resize_bilinear" and "resize_nearest" share. Their job is the
// node.
#pragma once

#include "daemon/ops/tensor/common.h"

// An item takes `run` units of a pixel, or a whole row if that is 0.
void resize_launch(const struct node *node, struct plan *plan, const char *source,
                   const char *kernel, int unit, int run);

// For a variant's `fits`.
bool resizes_unsigned(const void *job, const struct plan *plan);

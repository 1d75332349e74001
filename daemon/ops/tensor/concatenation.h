#pragma once

#include "daemon/graph/graph.h"

// Of a checked node, counted from the front.
int concatenation_axis(const struct node *node);

// Whether a part's stored values change as it is joined.
bool concatenation_rescales(const struct tensor *part, const struct tensor *whole);

#pragma once

#include "daemon/graph/graph.h"

// Whether the node is a quantize_to_even, or has the parameter `ties_to_even` set.
bool has_even_ties(const struct node *node);

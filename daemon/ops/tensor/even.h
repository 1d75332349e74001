#pragma once

#include "daemon/graph/graph.h"

// Whether the node has the parameter `ties_to_even`, and it is set.
bool has_even_ties(const struct node *node);

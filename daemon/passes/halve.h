// For a client that asks for half precision: the products, and what lies between them, store their
// floats in half. What follows the last product stays in binary32, since it decodes boxes and
// scores. Casts lead from the one to the other, and those of constants are part of setup.
//
// It comes after the passes, and the nodes that it changes are not checked again: their kernels
// take F16 even where a client's own graph may not have it.
#pragma once

#include "daemon/graph/graph.h"

bool halve_floats(struct graph *graph, struct status *status);

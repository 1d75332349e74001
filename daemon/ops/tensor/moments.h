// The mean of floats, and their mean squared distance from it, in one dispatch. Only a pass makes
// such a node, with the first mean's parameters.
#pragma once

#include "daemon/graph/graph.h"

// Its input is "input", and its outputs "mean" and "variance". Its job is the node, or that mean.
extern const struct op op_moments;

// The one table of ONNX's operators.
#pragma once

#include "daemon/import/onnx/entry.h"

// NULL, and noted, if the operator or one of the node's attributes is not supported.
const struct onnx_operator *onnx_find_operator(struct onnx_node *node);

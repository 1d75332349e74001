// ONNX's element types, and its tensors as constants. Floats of every width are computed as F32.
#pragma once

#include "daemon/import/onnx/node.h"

// How a port or a constant of this type is stored. 0 if no graph has it.
enum dtype onnx_stored_dtype(int64_t type);
// What it is computed as. The node is refused if there is none.
enum dtype onnx_computed_dtype(struct onnx_node *node, int64_t type);
const char *onnx_type_name(int64_t type);

// Makes the attached files known, before any constant is read.
void onnx_list_externals(struct onnx_node *node);
struct value onnx_constant(struct onnx_node *node, const Onnx__TensorProto *proto);

// A model's inputs and outputs. They keep the file's order, names, types and layout.
#pragma once

#include "daemon/import/onnx/node.h"
#include "daemon/import/options.h"

// As the file states it, with 1 for each open size. Its type is 0 if no graph has it.
struct tensor *onnx_stated_port(struct onnx_node *node, const Onnx__ValueInfoProto *info);
// The same for those inputs that are not initializers, as a list in the pool. The node has the main
// scope.
struct tensors onnx_stated_inputs(struct onnx_node *node, const Onnx__ValueInfoProto ***infos);

void onnx_add_inputs(struct onnx_node *node, const struct import_options *options);
void onnx_add_outputs(struct onnx_node *node);

#pragma once

#include "client/lib/graph.h"

// If the graph's bytes are an ONNX model with external weights, appends the files that hold them.
// `path` is the model's. A failure is remembered in the graph.
void graph_attach_external(armcld_graph *graph, const char *path);

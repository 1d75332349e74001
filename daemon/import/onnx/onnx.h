// Reads an ONNX file. daemon/import/model_file.h has the contract.
#pragma once

#include "daemon/graph/graph.h"
#include "daemon/import/options.h"
#include "daemon/import/outline.h"

struct graph *onnx_import(const uint8_t *file, size_t size, const struct import_options *options,
                          const struct graph_limits *limits, struct status *status);
bool onnx_outline(const uint8_t *file, size_t size, struct outline *outline);

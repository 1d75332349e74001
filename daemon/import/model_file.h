// A model file of either format, which its content tells.
#pragma once

#include "daemon/graph/graph.h"
#include "daemon/import/options.h"
#include "daemon/import/outline.h"

bool is_model_file(const uint8_t *file, size_t size);

// NULL on failure. The file must outlive the graph.
struct graph *model_import(const uint8_t *file, size_t size, const struct import_options *options,
                           const struct graph_limits *limits, struct status *status);

// For a model that is refused. The caller frees the outline's graph, after a failure too.
bool model_outline(const uint8_t *file, size_t size, struct outline *outline);

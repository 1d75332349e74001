// Translates a .tflite file into a graph.
#pragma once

#include "daemon/graph/graph.h"
#include "daemon/import/options.h"
#include "daemon/import/outline.h"

// The graph's constants point into the file, at any alignment: write it out and read it again
// before it is planned. NULL on failure.
struct graph *tflite_import(const uint8_t *file, size_t size, const struct import_options *options,
                            const struct graph_limits *limits, struct status *status);

// False if the file is damaged. The caller frees outline->graph.
bool tflite_outline(const uint8_t *file, size_t size, struct outline *outline);

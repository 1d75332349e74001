// Translates a .tflite file into a graph.
#pragma once

#include "daemon/graph/graph.h"

// The graph's constants point into the file, at any alignment: write it out and read it again
// before it is planned. A `batch_size` of 0 keeps the model's. NULL on failure.
struct graph *tflite_import(const uint8_t *file, size_t size, uint32_t batch_size,
                            const struct graph_limits *limits, struct status *status);

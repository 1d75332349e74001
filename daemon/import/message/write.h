// From a graph to a serialized Graph, which is how an imported model is kept for the worker.
#pragma once

#include "daemon/graph/graph.h"
#include "proto/armcld.pb-c.h"

// Fills in all but the shape and the data. The message points to the tensor's name and scales.
void tensor_describe(const struct tensor *tensor, Armcld__V1__Tensor *message);

// For a graph that no pass has changed. The caller frees the bytes. NULL on failure.
uint8_t *graph_write(const struct graph *graph, size_t max_size, size_t *size,
                     struct status *status);

// Turns a .tflite file into a Graph message. The graph module checks what it says.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "daemon/base/status.h"

// On success *graph is a serialized Graph of at most `max_graph_size` bytes, for the caller to
// free. A `batch_size` of 0 keeps the model's. Any thread may call.
bool tflite_import(const uint8_t *file, size_t file_size, uint32_t batch_size,
                   size_t max_graph_size, uint8_t **graph, size_t *graph_size,
                   struct status *status);

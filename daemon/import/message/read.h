// From a serialized Graph to a graph. The server does this to validate it, and the worker does it
// with the same bytes to prepare it.
#pragma once

#include "daemon/graph/graph.h"
#include "proto/armcld.pb-c.h"

// It keeps no pointer to the bytes. NULL on failure.
struct graph *graph_read(const void *bytes, size_t size, const struct graph_limits *limits,
                         struct status *status);

// The second half of that, into an empty graph. The message must last as long as the graph.
bool graph_read_message(struct graph *graph, Armcld__V1__Graph *message, struct status *status);

// A checked graph, and its lowering to a plan. The server loads a graph to validate it; the worker
// loads the same bytes to prepare it. Nothing here is shared between graphs, so any thread may
// call.
#pragma once

#include "daemon/graph/unpack.h"
#include "daemon/ops/op.h"

struct graph {
    struct message_memory message; // parameters and constants point into it
    struct pool pool;
    struct graph_limits limits;
    struct tensor *tensors;
    size_t tensor_count;
    struct node *nodes; // each after those that it depends on
    size_t node_count;
    struct tensor **inputs, **outputs;
    size_t input_count, output_count;
};

// Decodes and checks a serialized Graph, and keeps no pointer to it. NULL on failure.
struct graph *graph_load(const void *bytes, size_t size, const struct graph_limits *limits,
                         struct status *status);
void graph_free(struct graph *graph);

// The plan points to the graph's constants and names, so the graph must outlive their use. It may
// be called again, for a changed device. NULL on failure.
struct plan *graph_plan(struct graph *graph, const struct device_info *device,
                        const struct plan_options *options, struct status *status);

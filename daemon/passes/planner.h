// From a graph to a plan for a device: the passes run on a copy, which is then lowered.
#pragma once

#include "daemon/graph/graph.h"
#include "daemon/plan/plan.h"

// The plan points to the graph's constants and names, so the graph must outlive their use. NULL on
// failure.
struct plan *graph_plan(const struct graph *graph, const struct device_info *device,
                        const struct plan_options *options, struct status *status);

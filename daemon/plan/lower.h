// Writes a graph's buffers and dispatches into an empty plan.
#pragma once

#include "daemon/graph/graph.h"
#include "daemon/plan/plan.h"

// It notes each tensor's buffer in the graph. A failure is in the plan's status.
bool plan_lower(struct plan *plan, struct graph *graph);

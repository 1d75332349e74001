// Makes views, so that the writers of a concatenation's parts write them in place, and the readers
// of a slice or a transpose read it in place. It comes after the passes, since it depends on the
// kernels of a tensor's writer and of all its readers.
#pragma once

#include "daemon/graph/graph.h"
#include "daemon/plan/plan.h"

void make_views(struct graph *graph, const struct plan *plan);

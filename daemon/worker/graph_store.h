// The resident graphs, by id. It belongs to the executor, and grows and frees them on the chore
// thread.
#pragma once

#include "daemon/worker/executor/resident.h"

void graph_store_add(struct resident *graph);
// NULL if there is none.
struct resident *graph_store_find(uint64_t id);
void graph_store_remove(uint64_t id);
// One more instance, if memory can be spared, or for an urgent need if there is any.
void graph_store_add_instance(struct resident *graph, bool is_urgent);
// Gives back instances that are no longer needed. It takes and returns how long the executor may
// sleep, as scheduler_work gives it.
int64_t graph_store_trim(int64_t sleep_ns);

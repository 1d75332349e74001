// The resident graphs, by id. It belongs to the executor, and grows and frees them on other
// threads.
#pragma once

#include "daemon/worker/executor/run.h"
#include "proto/worker.pb-c.h"

// It replaces one that has the same id, whose open runs go on.
void graph_store_add(struct resident *graph);
// For a run that was counted in `open_runs`.
void graph_store_end_run(struct resident *graph);
// NULL if there is none.
struct resident *graph_store_find(uint64_t id);
void graph_store_remove(uint64_t id);
// One more instance for a run that waits, if memory can be spared, or for an urgent need if there
// is any. The server is asked to charge the run's user first.
void graph_store_add_instance(const struct run *run, enum priority priority, bool is_urgent);
void graph_store_take_answer(const Armcld__Worker__Spare *answer);
// Gives back instances that are no longer needed. It takes and returns how long the executor may
// sleep, as scheduler_work gives it.
int64_t graph_store_trim(int64_t sleep_ns);

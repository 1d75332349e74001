// Hands slices of runs to the device, in the order that policy.h chooses. Enqueued work cannot be
// overtaken, so it keeps only a short window in flight. It belongs to the executor thread and never
// blocks.
#pragma once

#include "daemon/worker/executor/scheduler_state.h"

bool scheduler_init(struct scheduler *scheduler, const struct device *device,
                    struct scheduler_hooks hooks, struct status *status);

void scheduler_submit(struct scheduler *scheduler, struct run *run, uint32_t uid,
                      uint64_t connection, enum priority priority);
void scheduler_cancel(struct scheduler *scheduler, uint64_t id);
void scheduler_remove_connection(struct scheduler *scheduler, uint64_t connection);

// Whether the device has work in flight.
bool scheduler_is_busy(const struct scheduler *scheduler);

// Collects what has completed and enqueues one more slice. Returns how long the caller may sleep
// unless it is woken, in ns, or -1 for ever.
int64_t scheduler_work(struct scheduler *scheduler);

// The scheduler's choices: which run goes next, in which queue, and for how long.
#pragma once

#include "daemon/worker/executor/scheduler_state.h"

// How much work a slice holds. Short slices cost throughput, so they are used only for as long as
// somebody might be waiting behind them.
struct quanta {
    struct quantum alone, shared, yielding;
};

const struct quanta *policy_quanta(const struct device *device);

// For a run that has just joined its flow.
void policy_note_arrival(struct scheduler *scheduler, const struct run *run);

void policy_note_high_end(struct scheduler *scheduler);

// NULL if none should go now. It may ask for an instance, or take one from a lower run.
struct run *policy_next_run(struct scheduler *scheduler, uint64_t now);

// The emptiest queue that has room, or NULL.
struct queue *policy_queue(struct scheduler *scheduler, enum priority priority);
struct quantum policy_quantum(const struct scheduler *scheduler, enum priority priority,
                              uint64_t now);

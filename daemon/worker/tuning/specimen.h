// A graph on the device for the tuner to measure, planned one way, with inputs that are random but
// the same for every specimen of that graph.
#pragma once

#include "daemon/worker/executor/run.h"
#include "daemon/worker/programs/preparation.h"

struct specimen {
    struct preparation *preparation;
    struct pool pool;
    struct pick *picks; // as the plan's choices
    size_t choice_count;
    struct resident *graph;
    void **ports;
    uint32_t *rows;
    uint64_t *step_ns;

    uint64_t *choice_ns; // of the last run, if it was profiled
    uint64_t least_ns;   // of all runs
    uint64_t digest;     // of the first run's outputs
};

// These two use the one preparation, so no other specimen may be planned between them.
bool specimen_plan(struct specimen *specimen, struct preparation *preparation, struct graph *graph,
                   struct tuning tuning, struct status *status);
bool specimen_load(struct specimen *specimen, struct status *status);

bool specimen_run(struct specimen *specimen, bool profile, struct status *status);
// After a profiled run, times one choice's dispatches again: many times in a row, if they are
// short, since a single launch may be lost in a timer's steps or in the cost of waiting for it.
// They find whatever is left in the memory, so it is only for kernels that do the same on any
// bytes.
bool specimen_repeat(struct specimen *specimen, size_t choice, uint64_t *ns, struct status *status);
void specimen_free(struct specimen *specimen);

// A graph on the device for the tuner to measure, planned one way, with inputs that are random but
// the same for every specimen of that graph.
#pragma once

#include "daemon/device/tuner.h"

struct specimen {
    struct tuner *tuner;
    struct pool pool;
    const struct variant **variants; // by node; NULL where there is no choice
    size_t node_count;
    struct prepared *graph;
    void **ports;
    uint32_t *rows;
    uint64_t *step_ns;

    uint64_t *node_ns; // of the last run, if it was profiled
    uint64_t least_ns; // of all runs
    uint64_t digest;   // of the first run's outputs
};

// These two use the tuner's preparation, so no other specimen may be planned between them.
bool specimen_plan(struct specimen *specimen, struct tuner *tuner, struct graph *graph,
                   struct tuning tuning, struct status *status);
bool specimen_load(struct specimen *specimen, struct status *status);

bool specimen_run(struct specimen *specimen, bool profile, struct status *status);
void specimen_free(struct specimen *specimen);

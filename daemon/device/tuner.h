// Finds the quickest variant for each node of a graph, on this device and on random inputs. It is
// slow, and belongs on a background thread.
#pragma once

#include "daemon/device/prepare.h"
#include "daemon/device/run.h"

// A variant, on all the nodes that it fits and for which the planner's rules pick another.
struct trial {
    const struct variant *variant;
    uint32_t nodes, wins;
    uint64_t device_ns, untuned_ns; // of those nodes
    struct status fault;            // why it was discarded, if it was
};

struct tuner {
    struct preparation *preparation; // with its graph
    // Returns when the run has ended.
    void (*execute)(struct tuner *tuner, struct run *run);

    uint64_t untuned_ns, tuned_ns; // of a whole run; equal if nothing was better
    struct trial trials[MAX_VARIANTS];
    size_t trial_count;
};

// Stores the winners in the cache, or removes earlier ones if the rules do as well.
bool tuner_tune(struct tuner *tuner, struct status *status);

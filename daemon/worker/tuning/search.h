// Finds the quickest variant and setting for each node of a graph, on this device and on random
// inputs. It is slow, and belongs on a background thread.
#pragma once

#include "daemon/worker/tuning/specimen.h"

// A variant, on all the nodes that it fits and for which the planner's rules pick another. If there
// is none, its first other setting on those that have it.
struct trial {
    variant_id variant;
    uint32_t nodes, wins;
    uint64_t device_ns, untuned_ns; // of those nodes
    struct status fault;            // why it was discarded, if it was
};

struct tuner {
    struct preparation *preparation;                              // it has the graph
    void (*report)(void *context, unsigned done, unsigned total); // with that of its progress

    uint64_t untuned_ns, tuned_ns; // of a whole run; equal if nothing was better
    struct trial trials[VARIANT_END];
    size_t trial_count;
};

// Stores the winners in the cache, or removes earlier ones if the rules do as well.
bool tuner_tune(struct tuner *tuner, struct status *status);

// One run of a prepared graph, which goes to the device in slices.
#pragma once

#include <semaphore.h>

#include "daemon/worker/executor/instance_state.h"

struct run {
    uint64_t id;
    struct resident *graph;
    void **ports;      // the inputs' memory, then the outputs'
    cl_mem *imports;   // NULL, or by input: what kernels read in its place. Its port is then NULL
    uint32_t *rows;    // one for each output
    uint64_t *step_ns; // one for each step, if the run is profiled; else NULL
    sem_t *awaited;    // by a thread of the worker, in place of a reply; or NULL
    bool wants_timers; // though it is not profiled
    bool is_rehearsal; // one short slice, with no result. Any port may be NULL
    uint64_t arrival_ns, deadline_ns;
    uint64_t queue_ns, device_ns;

    struct instance *instance; // from its start on
    bool timed;                // each dispatch gets an event
    size_t step;               // the next to enqueue, from its unit `unit`
    uint64_t unit;
    enum status_code stopped; // why it will not go on
    cl_int error;             // from the driver, if that is why

    // The scheduler's.
    struct run *next;
    struct flow *flow;
    bool is_high;
    struct queue *queue;
    uint64_t connection;
    uint32_t uid;
    unsigned slices; // in flight
    unsigned evictions;
    bool is_evicted; // it starts anew once its slices are back
};

static inline bool run_is_enqueued(const struct run *run)
{
    return run->step == run->graph->step_count;
}

// Takes an idle instance of its graph, and copies in the inputs that need no transfer.
void run_start(struct run *run, uint64_t now);
void run_return_instance(struct run *run);

// Gives the instance back and forgets all progress. No slice may be in flight.
void run_start_anew(struct run *run);

// For a completed run: copies the valid rows of the outputs that the driver has not.
void run_deliver(struct run *run);
size_t run_output_bytes(const struct run *run, size_t output);

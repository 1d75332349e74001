// One run of a prepared graph, which goes to the device in slices.
#pragma once

#include <semaphore.h>

#include "daemon/device/prepared.h"

// In the order in which they are served.
enum priority { PRIORITY_HIGH, PRIORITY_NORMAL, PRIORITY_LOW, PRIORITY_COUNT };

struct run {
    uint64_t id;
    struct prepared *graph;
    void **ports;      // the inputs' memory, then the outputs'
    uint32_t *rows;    // one for each output
    uint64_t *step_ns; // one for each step, if the run is profiled; else NULL
    sem_t *awaited;    // by a thread of the worker, in place of a reply; or NULL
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
    struct lane *lane;
    unsigned slices; // in flight
};

enum { MAX_PIECES = 256 };

struct slice {
    struct run *run;
    double kernel_ns, transfer_ns; // expected
    size_t count;
    struct piece {
        struct step *step;
        uint64_t first, units;
        cl_event event; // always for the last piece, and for the first and last kernels
    } pieces[MAX_PIECES];
};

static inline bool run_is_enqueued(const struct run *run)
{
    return run->step == run->graph->step_count;
}

// For a run that has just got its instance: copies the inputs that need no transfer.
void run_take_inputs(const struct run *run);

// Enqueues about `budget_ns` of the run's next steps. On failure nothing of it is left in flight.
cl_int slice_enqueue(struct slice *slice, struct run *run, cl_command_queue queue,
                     double budget_ns);

static inline cl_event slice_last_event(const struct slice *slice)
{
    return slice->pieces[slice->count - 1].event;
}

// For a completed slice: learns what its steps cost, and returns its device time.
double slice_finish(struct slice *slice);

// For a completed run: copies the staged outputs' valid rows to their ports.
void run_deliver(struct run *run);
size_t run_output_bytes(const struct run *run, size_t output);

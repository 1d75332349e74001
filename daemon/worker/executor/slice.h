// As much of a run as goes to the device at once.
#pragma once

#include "daemon/worker/executor/run.h"

enum { MAX_PIECES = 256 };

struct slice {
    struct run *run;
    double kernel_ns, transfer_ns; // expected
    double feared_ns;              // on the worst data, as far as that is known
    bool has_timers;               // its queue does; once it is finished, they also worked
    uint64_t enqueued_ns;
    size_t count;
    struct piece {
        struct step *step;
        uint64_t first, units;
        cl_event event; // always for the last piece, and for the first and last kernels
    } pieces[MAX_PIECES];
};

// How long a slice should take, and how many times that if its data is the worst.
struct quantum {
    double ns, stretch;
};

// What the run's next slice will take, even with no budget.
double slice_least_ns(const struct run *run);
// What it could take on the worst data. Infinite for a step that was never measured.
double slice_worst_ns(const struct run *run);

// Enqueues about a quantum of the run's next steps. On failure nothing of it is left in flight.
cl_int slice_enqueue(struct slice *slice, struct run *run, cl_command_queue queue, bool has_timers,
                     struct quantum quantum);

static inline cl_event slice_last_event(const struct slice *slice)
{
    return slice->pieces[slice->count - 1].event;
}

// CL_COMPLETE, another state of its last command, or the error of any.
cl_int slice_state(const struct slice *slice);

// For a completed slice: learns what its steps cost, and returns its device time. `host_ns` is that
// by the host's clock, which serves where the device has no timers.
double slice_finish(struct slice *slice, uint64_t host_ns);

// A plan on the device: its constants, its routes and the steps of a run. It keeps nothing of the
// graph or the plan, so their copies of the weights can be freed. install.h makes and frees one.
#pragma once

#include <sys/queue.h>

#include "daemon/worker/executor/step.h"
#include "daemon/worker/memory/commons.h"

// In the order in which they are served.
enum priority { PRIORITY_HIGH, PRIORITY_NORMAL, PRIORITY_LOW, PRIORITY_COUNT };

// One instance more than there are queues keeps them all busy, and another is kept for high.
enum { MAX_QUEUES = 8, MAX_INSTANCES = MAX_QUEUES + 2 };

struct resident {
    uint64_t id;
    const struct device *device;
    struct pool pool;
    cl_program *programs;
    size_t program_count;
    struct buffer *buffers; // without their data
    cl_mem *constants;      // by buffer_id
    struct commons commons; // those of them that other graphs may have too
    size_t buffer_count;
    size_t output_bytes;
    struct routes routes;
    struct step *steps;
    size_t step_count, dispatch_count;
    variant_id *variants;
    size_t variant_count;
    uint64_t constant_bytes, instance_bytes;

    // The executor's, once it has the graph.
    struct instance *idle;
    unsigned instances, busy_below_high, rehearsals;
    unsigned runs;
    uint64_t crowded_ns; // when a run last took the only idle instance
    LIST_ENTRY(resident) with_spares;
    uint64_t refused_ns;            // when it last could not grow
    uint32_t payers[MAX_INSTANCES]; // the user who is charged for each further instance
    enum priority growing_for;
    bool growing, removed;
    unsigned open_runs;
    struct resident *successor; // it takes over once this one has stopped growing
    bool is_replaced;           // it goes with its last run
};

// About what the worker and the driver hold on the host for one dispatch.
enum { HOST_BYTES_PER_DISPATCH = 2048 };

static inline uint64_t resident_bytes(const struct resident *resident)
{
    return resident->constant_bytes + resident->instances * resident->instance_bytes;
}

// The device memory that preparing the plan takes at its peak.
uint64_t plan_device_bytes(const struct plan *plan);

// Takes from the plan all that needs no OpenCL, given `device`. False if memory ran out.
bool resident_describe(struct resident *resident, const struct graph *graph,
                       const struct plan *plan);

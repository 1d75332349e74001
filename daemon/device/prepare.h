// From a checked graph to a prepared one: plan, build, and plan again if a kernel turns out to
// allow smaller work-groups than the device does. It is slow, and belongs on a background thread.
#pragma once

#include "daemon/device/prepared.h"
#include "daemon/device/programs.h"

enum { MAX_VARIANTS = 64 }; // in the registry

struct preparation {
    uint64_t id;
    struct programs *programs;
    struct graph *graph;
    struct plan_options options;
    const char *disabled[MAX_VARIANTS]; // room for the names in `options`
    uint64_t max_device_bytes;
    struct progress progress;
    struct workbench bench;

    // From prepare_plan.
    struct plan *plan;
    cl_program *built;
};

// Plans and builds. It may be called again, with other options.
bool prepare_plan(struct preparation *preparation, struct status *status);
// Puts that plan on the device. NULL on failure.
struct prepared *prepare_finish(const struct preparation *preparation, struct status *status);
// Frees the graph too.
void preparation_free(struct preparation *preparation);

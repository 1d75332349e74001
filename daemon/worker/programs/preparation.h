// From a graph's bytes to a resident graph: plan, build, and plan again if a kernel turns out to
// allow smaller work-groups than the device does. It is slow, and belongs on a background thread.
#pragma once

#include "daemon/targets/table.h"
#include "daemon/worker/executor/install.h"
#include "daemon/worker/programs/library.h"

struct preparation {
    uint64_t id;
    struct library *library;
    struct device_info device; // to plan for
    int fd;                    // of the serialized graph
    struct graph_limits limits;
    struct plan_options options;
    bool preferred[VARIANT_END]; // for its options, like the next
    const char *faults[VARIANT_END];
    uint64_t max_device_bytes;
    struct progress progress;
    struct workbench bench;

    // From preparation_load.
    struct graph *graph;

    // From preparation_plan.
    struct plan *plan;
    cl_program *built;
};

bool preparation_load(struct preparation *preparation, struct status *status);
// Plans and builds. It may be called again, with other options.
bool preparation_plan(struct preparation *preparation, struct status *status);
// What the plan counts against a user's quota while it is installed.
uint64_t preparation_claim(const struct preparation *preparation);
// Puts that plan on the device. NULL on failure.
struct resident *preparation_install(const struct preparation *preparation, struct status *status);
// Frees the graph too.
void preparation_free(struct preparation *preparation);

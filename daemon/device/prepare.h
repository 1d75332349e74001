// From a graph's bytes to a prepared graph: plan, build, and plan again if a kernel turns out to
// allow smaller work-groups than the device does. It is slow, and belongs on a background thread.
#pragma once

#include "daemon/device/prepared.h"
#include "daemon/device/programs.h"

enum { MAX_VARIANTS = 64 }; // in the registry

struct preparation {
    uint64_t id;
    struct programs *programs;
    int fd; // of the serialized graph
    struct graph_limits limits;
    struct plan_options options;
    const char *preferred[MAX_PLAN_VARIANTS], *disabled[MAX_VARIANTS]; // room for its names
    uint64_t max_device_bytes;
    struct progress progress;
    struct workbench bench;
    struct board_slot *build_slot;

    // From prepare_load.
    struct graph *graph;
    char digest[33]; // of its bytes, in hex

    // From prepare_plan.
    struct plan *plan;
    cl_program *built;
};

bool prepare_load(struct preparation *preparation, struct status *status);
// Plans and builds. It may be called again, with other options.
bool prepare_plan(struct preparation *preparation, struct status *status);
// Puts that plan on the device. NULL on failure.
struct prepared *prepare_finish(const struct preparation *preparation, struct status *status);
// Frees the graph too.
void preparation_free(struct preparation *preparation);

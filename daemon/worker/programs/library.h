// Built programs, for all clients: from memory, else from disk, else from source.
#pragma once

#include <pthread.h>

#include "daemon/plan/plan.h"
#include "daemon/worker/driver/device.h"
#include "daemon/worker/programs/compiler.h"
#include "daemon/worker/programs/driver_cache.h"

struct library {
    const struct device *device;
    struct cache *cache;
    const struct driver_cache *driver_cache;
    pthread_mutex_t lock;
    pthread_cond_t built;
    struct program_entry *entries; // the most recently used first
    _Atomic uint64_t in_memory, loaded, compiled;
};

// Called, by one thread at a time, before and after each build from source.
struct progress {
    void (*alive)(void *context);
    void (*report)(void *context, unsigned built, unsigned total); // may be NULL
    void *context;
    struct builder builder;
    // Unless it is NULL, nothing is built or waited for: the call sets it, and fails as cancelled.
    _Atomic bool *needs_build;
};

void library_init(struct library *library, const struct device *device, struct cache *cache,
                  const struct driver_cache *driver_cache);

// Fills `built` with the plan's programs, which the caller releases, after a failure too.
bool library_get(struct library *library, const struct plan *plan, cl_program *built,
                 struct progress progress, struct status *status);

// Changes with the source, the options, the device and the driver.
struct cache_key library_key(const struct library *library, const struct program *program);

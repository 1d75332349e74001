// Built programs, for all clients: from memory, else from disk, else from source.
#pragma once

#include <pthread.h>

#include "daemon/device/cache.h"
#include "daemon/device/device.h"
#include "daemon/plan/plan.h"

struct programs {
    const struct device *device;
    struct cache *cache;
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
};

void programs_init(struct programs *programs, const struct device *device, struct cache *cache);

// Fills `built` with the plan's programs, which the caller releases, after a failure too.
bool programs_get(struct programs *programs, const struct plan *plan, cl_program *built,
                  struct progress progress, struct status *status);

// Changes with the source, the options, the device and the driver.
struct cache_key programs_key(const struct programs *programs, const struct program *program);

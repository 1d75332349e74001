// What the worker's files share. The executor is the main thread: it reads commands, schedules and
// replies. Preparations, tunings, further instances and chores have threads of their own.
#pragma once

#include "proto/armcld.pb-c.h"
#include <stdlib.h>

#include "daemon/base/background.h"
#include "daemon/targets/table.h"
#include "daemon/worker/executor/scheduler.h"
#include "daemon/worker/memory/region_store.h"
#include "daemon/worker/programs/driver_cache.h"
#include "daemon/worker/programs/library.h"

enum { PREPARING_THREADS = 29 }; // one is for tidying

struct worker {
    const char *cache_directory;
    struct cache cache;
    struct driver_cache driver_cache;
    struct device device;
    struct library library;
    struct region_store regions;
    struct scheduler scheduler;
    struct background preparations, tunings, growths;
    struct background chores; // one thread, for what is short but may block
    cl_command_queue chore_queue;
    pthread_rwlock_t building; // read-locked while the driver may be writing to its cache
    uint64_t tidy_at_ns;       // 0 if there is nothing to tidy

    // Of the resident graphs, for reports, which any thread may send.
    _Atomic uint64_t device_bytes;
    _Atomic uint32_t variant_uses[VARIANT_END];
};

extern struct worker worker;

// Once preparing has paused, what it needed is given back.
void worker_tidy_soon(void);

// For a few bytes of bookkeeping. Without them the worker cannot answer; a new one may.
static inline void *must_have(void *memory)
{
    if (!memory)
        abort();
    return memory;
}

enum priority priority_of(Armcld__V1__Priority priority);

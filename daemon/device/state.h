// What the worker's files share. The executor is the main thread: it reads commands, schedules and
// replies. Preparations, tunings and chores have threads of their own.
#pragma once

#include <stdlib.h>

#include "daemon/device/background.h"
#include "daemon/device/driver_cache.h"
#include "daemon/device/programs.h"
#include "daemon/device/scheduler.h"
#include "daemon/device/self_test.h"
#include "proto/worker.pb-c.h"

struct worker {
    const char *cache_directory;
    struct cache cache;
    struct driver_cache driver_cache;
    struct device device;
    struct programs programs;
    struct scheduler scheduler;
    struct background preparations, tunings;
    struct background chores; // one thread, for what is short but may block
    struct workbench chore_bench;
    pthread_rwlock_t building; // read-locked while the driver may be writing to its cache
    uint64_t tidy_at_ns;       // 0 if there is nothing to tidy
};

extern struct worker worker;

// Once preparing has paused, what it needed is given back.
void worker_tidy_soon(void);

// events.c, from any thread.
void send_event(uint64_t id, Armcld__Worker__Event *event);
#define SEND_EVENT(id, KIND, field, message)                                                       \
    do {                                                                                           \
        Armcld__Worker__Event event_ = ARMCLD__WORKER__EVENT__INIT;                                \
        event_.kind_case = ARMCLD__WORKER__EVENT__KIND_##KIND;                                     \
        event_.field = (message);                                                                  \
        send_event(id, &event_);                                                                   \
    } while (0)
void send_error(uint64_t id, const struct status *status);
void send_report(uint64_t id);
void send_logs_to_server(void);

// orders.c. Here and below, a descriptor becomes the callee's. `command` may be NULL.
void order_read(struct preparation *preparation, const Armcld__Worker__Prepare *command, int fd);
// On the background thread. The end is due after a failure too.
bool order_begin(struct preparation *preparation, unsigned thread, struct status *status);
void order_end(struct preparation *preparation);

// tunings.c
void tunings_start(uint64_t id, const Armcld__Worker__Tune *command, int fd);
void tunings_cancel(uint64_t id);

// graphs.c
void graphs_prepare(uint64_t id, const Armcld__Worker__Prepare *command, int fd);
void graphs_self_test(uint64_t id);
void graphs_remove(uint64_t id);
struct prepared *graphs_find(uint64_t id);
void graphs_add_instance(struct prepared *graph);
uint64_t graphs_device_bytes(void);
uint32_t graphs_using(size_t variant);

// regions.c
void regions_add(const Armcld__Worker__AddRegion *add, int fd);
void regions_remove(uint64_t id);
// NULL if the region could not be mapped.
void *regions_use(const Armcld__V1__RegionRange *range);

// runs.c
void runs_start(uint64_t id, const Armcld__Worker__Run *command);
void runs_ended(struct run *run);

// Sets a field of a message that has a has_ flag.
#define SET(message, field, value) ((message).has_##field = true, (message).field = (value))

// For a few bytes of bookkeeping. Without them the worker cannot answer; a new one may.
static inline void *must_have(void *memory)
{
    if (!memory)
        abort();
    return memory;
}

// Drivers trust their own caches, and PoCL aborts at every start once its cache is damaged. So each
// worker gives its driver a new, private folder. What NVIDIA's driver puts there is needed for a
// quick start, and is carried from worker to worker inside a checksummed entry of our cache.
#pragma once

#include "daemon/base/status.h"
#include "daemon/worker/programs/cache.h"

struct driver_cache {
    char *folder; // NULL if none could be made
    int lock;     // tells other workers that the folder is in use
    struct cache *cache;
    uint64_t saved_checksum;
};

// Sets the drivers' environment, so it comes before the first thread and the first OpenCL call.
// `cache` may be NULL.
void driver_cache_open(struct driver_cache *driver_cache, struct cache *cache);
void driver_cache_close(struct driver_cache *driver_cache);

// Ask before a program is loaded or built: PoCL aborts if it cannot write it there.
bool driver_cache_has_room(const struct driver_cache *driver_cache, struct status *status);

// Call it only while no program is being built or loaded.
void driver_cache_save(struct driver_cache *driver_cache);

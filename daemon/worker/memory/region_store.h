// The shared memory that holds clients' tensors, mapped into the worker. For the executor's thread.
#pragma once

#include "daemon/base/background.h"
#include "daemon/base/id_map.h"
#include "daemon/worker/driver/device.h"

struct region_store {
    const struct device *device;
    struct background *chores; // one thread, which pins, imports and unmaps
    cl_command_queue queue;    // that thread's
    struct id_map regions;
    _Atomic bool was_import_refused; // the last time
};

// Takes the descriptor.
void region_store_add(struct region_store *store, uint64_t id, size_t size, int fd);
void region_store_remove(struct region_store *store, uint64_t id);
// NULL if the region could not be mapped.
void *region_store_use(struct region_store *store, uint64_t id, size_t offset, size_t size);
// NULL unless the region is a dma-buf that the driver has imported by now.
cl_mem region_store_import(const struct region_store *store, uint64_t id);

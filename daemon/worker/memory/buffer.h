// Device buffers, made on a background thread.
#pragma once

#include "daemon/worker/driver/board.h"
#include "daemon/worker/driver/device.h"

// A background thread's means of using the device.
struct workbench {
    cl_command_queue queue;
    struct board_slot *slot;
};

// `data` may be NULL, for zeros: no buffer ever shows what its memory held before. `graph` is whom
// the watchdog would blame. NULL on failure.
cl_mem buffer_new(const struct device *device, uint64_t graph, size_t size, const void *data,
                  struct workbench bench, struct status *status);

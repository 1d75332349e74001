// Finds the device, describes it, and holds its one context.
#pragma once

#include "daemon/base/pool.h"
#include "daemon/device/opencl.h"
#include "daemon/plan/device_info.h"

// From cl_nv_create_buffer.
typedef cl_mem CL_API_CALL create_buffer_nv(cl_context context, cl_mem_flags flags,
                                            cl_bitfield nv_flags, size_t size, void *host,
                                            cl_int *error);

struct device {
    struct pool pool;
    cl_platform_id platform_id;
    cl_device_id id;
    cl_context context;
    unsigned index; // in the list of all platforms' devices
    const char *name, *platform, *driver, *extensions;
    const char *type;     // "gpu", "cpu" or "accelerator"
    const char *identity; // everything about the device and driver that a binary may depend on
    uint64_t memory_bytes;
    struct device_info info;

    // The driver's habits.
    bool compiler_stalls_runs;            // so programs are built in another process
    bool miscounts_launches;              // so those of one kernel take turns
    bool slow_callbacks;                  // so events are polled
    bool pins_host_memory;                // and then transfers it faster, without blocking
    bool maps_in_place;                   // so a buffer that stays mapped needs no transfers
    bool fits_required_groups;            // whatever limit it then reports for the kernel
    create_buffer_nv *create_host_buffer; // NULL unless kernels can write to host memory
};

// An empty selector takes the first GPU, else an accelerator, else a CPU.
bool device_open(struct device *device, const char *selector, struct status *status);
void device_close(struct device *device);

// An in-order queue with profiling. NULL on failure.
cl_command_queue device_new_queue(const struct device *device, struct status *status);

// The device that the worker owns, its one context, and ways to ask about it.
#pragma once

#include "daemon/base/pool.h"
#include "daemon/plan/device_info.h"
#include "daemon/worker/driver/importer.h"

// From cl_nv_create_buffer.
typedef cl_mem CL_API_CALL create_buffer_nv(cl_context context, cl_mem_flags flags,
                                            cl_bitfield nv_flags, size_t size, void *host,
                                            cl_int *error);

// How a driver departs from the specification, or is best used. quirks.c says which has what.
struct quirks {
    const char *build_options; // for every program
    bool compiler_stalls_runs; // so programs are built in another process
    bool miscounts_launches;   // so those of one kernel take turns
    bool allocates_late;       // and aborts if that fails, unless asked for host memory
    bool slow_callbacks;       // so events are polled
    bool pins_host_memory;     // and then transfers it faster, without blocking
    bool maps_in_place;        // so a buffer that stays mapped needs no transfers
    bool fits_required_groups; // whatever limit it then reports for the kernel
    bool times_cheaply;        // so every run is timed by the device
    bool takes_null_buffers;
    bool errors_stick;    // so the last command tells of all before it
    unsigned flush_every; // dispatches, or it leaves the GPU idle until the slice's end
};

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
    struct quirks quirks;
    struct importer importer;
    bool shares_memory;                 // with the host
    cl_mem absent;                      // what a kernel gets for a tensor that is not there
    create_buffer_nv *create_buffer_nv; // NULL unless kernels can write to host memory
};

// The value of a fixed-size property, or 0 if the driver does not know it.
#define DEVICE_VALUE(type, id, query)                                                              \
    ({                                                                                             \
        type value_ = 0;                                                                           \
        clGetDeviceInfo(id, query, sizeof(value_), &value_, NULL);                                 \
        value_;                                                                                    \
    })

// These give "" if the driver does not know.
const char *device_text(struct pool *pool, cl_device_id id, cl_device_info query);
const char *platform_text(struct pool *pool, cl_platform_id id, cl_platform_info query);
bool device_has_extension(const struct device *device, const char *name);
bool device_is_pocl(const struct device *device);

void device_close(struct device *device);

// An in-order queue. NULL on failure.
cl_command_queue device_new_queue(const struct device *device, struct status *status);

// The same with timers, which not every driver has.
cl_command_queue device_new_timed_queue(const struct device *device);

static inline bool device_writes_to_host(const struct device *device)
{
    return device->create_buffer_nv;
}

// A buffer in pinned host memory, for a device that writes there.
cl_mem device_new_host_buffer(const struct device *device, size_t size, cl_int *error);

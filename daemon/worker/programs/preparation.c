#include "daemon/worker/programs/preparation.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "daemon/import/message/read.h"
#include "daemon/passes/planner.h"

bool preparation_load(struct preparation *preparation, struct status *status)
{
    struct stat about;
    void *bytes = fstat(preparation->fd, &about) == 0
                      ? mmap(NULL, about.st_size, PROT_READ, MAP_PRIVATE, preparation->fd, 0)
                      : MAP_FAILED;
    if (bytes == MAP_FAILED)
        return status_fail(status, STATUS_OUT_OF_MEMORY, "the worker cannot map the graph: %m");
    XXH128_hash_t hash = XXH3_128bits(bytes, about.st_size);
    snprintf(preparation->digest, sizeof(preparation->digest), "%016" PRIx64 "%016" PRIx64,
             hash.high64, hash.low64);
    preparation->graph = graph_read(bytes, about.st_size, &preparation->limits, status);
    munmap(bytes, about.st_size);
    return preparation->graph;
}

static void drop_plan(struct preparation *preparation)
{
    for (size_t i = 0; preparation->built && i < preparation->plan->program_count; i++)
        opencl_release_program(preparation->built[i]);
    free(preparation->built);
    plan_free(preparation->plan);
    preparation->built = NULL;
    preparation->plan = NULL;
}

uint64_t preparation_claim(const struct preparation *preparation)
{
    return plan_device_bytes(preparation->plan) +
           (uint64_t)preparation->plan->dispatch_count * HOST_BYTES_PER_DISPATCH;
}

static bool fits_in_memory(const struct preparation *preparation, struct status *status)
{
    uint64_t bytes = plan_device_bytes(preparation->plan);
    uint64_t memory = preparation->library->device->memory_bytes;
    if (preparation_claim(preparation) > preparation->max_device_bytes)
        return status_fail(status, STATUS_LIMIT,
                           "the graph needs %" PRIu64 " bytes, and %" PRIu64
                           " are left of the limit device_bytes_per_user",
                           preparation_claim(preparation), preparation->max_device_bytes);
    if (bytes > memory)
        return status_fail(status, STATUS_OUT_OF_MEMORY,
                           "the graph needs %" PRIu64 " bytes, and the device has %" PRIu64, bytes,
                           memory);
    return true;
}

// 0 if it is not known.
static size_t group_limit(const struct device *device, cl_program program, const char *name)
{
    size_t limit = 0, required[3] = {0};
    cl_kernel kernel = opencl_track(clCreateKernel(program, name, NULL));
    if (!kernel)
        return 0;
    clGetKernelWorkGroupInfo(kernel, device->id, CL_KERNEL_WORK_GROUP_SIZE, sizeof(limit), &limit,
                             NULL);
    if (device->quirks.fits_required_groups)
        clGetKernelWorkGroupInfo(kernel, device->id, CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
                                 sizeof(required), required, NULL);
    opencl_release_kernel(kernel);
    return required[0] ? required[0] * required[1] * required[2] : limit;
}

// The lowest limit among the kernels that cannot run their dispatch, or 0 if all can.
static size_t exceeded_group_limit(const struct preparation *preparation)
{
    size_t lowest = 0;
    for (size_t i = 0; i < preparation->plan->dispatch_count; i++) {
        const struct dispatch *dispatch = &preparation->plan->dispatches[i];
        size_t size = dispatch->local[0] * dispatch->local[1] * dispatch->local[2];
        if (size == 1)
            continue;
        size_t limit = group_limit(preparation->library->device,
                                   preparation->built[dispatch->program], dispatch->kernel);
        if (limit && limit < size && (!lowest || limit < lowest))
            lowest = limit;
    }
    return lowest;
}

bool preparation_plan(struct preparation *preparation, struct status *status)
{
    struct device_info device = preparation->device;
    for (;;) {
        drop_plan(preparation);
        preparation->plan = graph_plan(preparation->graph, &device, &preparation->options, status);
        if (!preparation->plan || !fits_in_memory(preparation, status))
            return false;
        preparation->built = calloc(preparation->plan->program_count + 1, sizeof(cl_program));
        if (!preparation->built)
            return status_out_of_memory(status);
        if (!library_get(preparation->library, preparation->plan, preparation->built,
                         preparation->progress, status))
            return false;
        size_t limit = exceeded_group_limit(preparation);
        if (!limit)
            return true;
        if (limit >= device.max_group_size)
            return status_fail(status, STATUS_UNSUPPORTED,
                               "a kernel needs larger work-groups than the device's %zu items",
                               limit);
        for (device.max_group_size = 1; 2 * device.max_group_size <= limit;)
            device.max_group_size *= 2;
    }
}

struct resident *preparation_install(const struct preparation *preparation, struct status *status)
{
    return resident_install(preparation->id, preparation->library->device, preparation->graph,
                            preparation->plan, preparation->built, preparation->bench, status);
}

void preparation_free(struct preparation *preparation)
{
    drop_plan(preparation);
    graph_free(preparation->graph);
    preparation->graph = NULL;
}

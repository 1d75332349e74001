#include "daemon/worker/programs/preparation.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>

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

// Lowers the limit of each node that has a dispatch which its kernel cannot run. Returns the lowest
// of those, or 0 if there is none.
static size_t lower_group_limits(const struct preparation *preparation, size_t *limits)
{
    size_t lowest = 0;
    for (size_t i = 0; i < preparation->plan->dispatch_count; i++) {
        const struct dispatch *dispatch = &preparation->plan->dispatches[i];
        const size_t size = dispatch->local[0] * dispatch->local[1] * dispatch->local[2];
        const size_t limit =
            size == 1 ? 0
                      : group_limit(preparation->library->device,
                                    preparation->built[dispatch->program], dispatch->kernel);
        if (!limit || limit >= size)
            continue;
        size_t *own = &limits[dispatch->choice / CHOICES_PER_NODE];
        const size_t power = (size_t)1 << (31 - __builtin_clz((unsigned)limit));
        *own = *own && *own < power ? *own : power;
        lowest = lowest && lowest < power ? lowest : power;
    }
    return lowest;
}

static bool plan_and_build(struct preparation *preparation, const struct device_info *device,
                           const size_t *limits, struct status *status)
{
    struct plan_options options = preparation->options;
    options.group_limits = limits;
    drop_plan(preparation);
    preparation->plan = graph_plan(preparation->graph, device, &options, status);
    if (!preparation->plan || !fits_in_memory(preparation, status))
        return false;
    preparation->built = calloc(preparation->plan->program_count + 1, sizeof(cl_program));
    return (preparation->built || status_out_of_memory(status)) &&
           library_get(preparation->library, preparation->plan, preparation->built,
                       preparation->progress, status);
}

bool preparation_plan(struct preparation *preparation, struct status *status)
{
    enum { MAX_PLANS = 16 };
    struct device_info device = preparation->device;
    AUTO_FREE size_t *limits = calloc(preparation->graph->node_ids + 1, sizeof(*limits));
    if (!limits)
        return status_out_of_memory(status);
    size_t lowest = device.max_group_size;
    for (int plans = 0; plans < MAX_PLANS; plans++) {
        if (plan_and_build(preparation, &device, limits, status)) {
            if (!(lowest = lower_group_limits(preparation, limits)))
                return true;
        } else if (!preparation->plan && lowest < device.max_group_size) {
            // The node may be several layers in one, which only the passes can take apart.
            device.max_group_size = lowest;
        } else {
            return false;
        }
    }
    return status_fail(status, STATUS_UNSUPPORTED,
                       "a kernel needs larger work-groups than the device's %zu items", lowest);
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

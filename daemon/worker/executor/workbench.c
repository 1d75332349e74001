#include "daemon/worker/executor/workbench.h"

#include "daemon/base/util.h"
#include "daemon/worker/driver/lull.h"
#include "daemon/worker/executor/run.h"

// This little takes the device less time than a turn would.
enum { BYTES_AT_ONCE = 256 << 10, FIRST_BYTES = 16 };

bool setup_begin(struct setup *setup, const struct resident *resident, struct workbench bench,
                 size_t most_steps, struct status *status)
{
    *setup = (struct setup){resident,
                            bench,
                            calloc(most_steps + 1, sizeof(struct step)),
                            calloc(most_steps + 1, sizeof(cl_kernel)),
                            0,
                            0};
    return (setup->steps && setup->kernels) || status_out_of_memory(status);
}

void setup_end(struct setup *setup)
{
    // After a failure, uploads may still read the caller's memory.
    clFinish(setup->bench.queue);
    board_clear(setup->bench.slot);
    for (size_t i = 0; i < setup->count; i++)
        opencl_release_kernel(setup->kernels[i]);
    free(setup->steps);
    free(setup->kernels);
}

// Drivers allocate at a buffer's first use, which is slow and so must be on this thread.
static bool add_fill(struct setup *setup, struct fill fill, struct status *status)
{
    const bool is_small = setup->filled_at_once + fill.size <= BYTES_AT_ONCE;
    if (is_small)
        setup->filled_at_once += fill.size;
    else
        setup->steps[setup->count++] = step_for_fill(fill);
    board_note(setup->bench.slot, setup->resident->id);
    return opencl_check(
        fill_enqueue(&fill, 0, is_small ? fill.size : FIRST_BYTES, setup->bench.queue, NULL),
        "allocate it", status);
}

cl_mem setup_add_buffer(struct setup *setup, size_t size, const void *data, cl_mem_flags placement,
                        struct status *status)
{
    const struct device *device = setup->resident->device;
    const cl_mem_flags flags =
        CL_MEM_READ_WRITE | placement | (device->quirks.allocates_late ? CL_MEM_ALLOC_HOST_PTR : 0);
    cl_int error;
    lull_await();
    cl_mem buffer = opencl_track(clCreateBuffer(device->context, flags, size, NULL, &error));
    if (opencl_check(error, "allocate it", status) &&
        add_fill(setup, (struct fill){buffer, size, data, setup->bench.fresh_byte}, status))
        return buffer;
    status_prefix(status, "a device buffer of %zu bytes: ", size);
    opencl_release_buffer(buffer);
    return NULL;
}

void setup_add_dispatch(struct setup *setup, const struct dispatch *dispatch, cl_kernel kernel)
{
    setup->kernels[setup->count] = kernel;
    setup->steps[setup->count++] = step_for_dispatch(dispatch, &setup->resident->device->info);
}

// It is one run of a graph of its own.
bool setup_run(struct setup *setup, struct status *status)
{
    const cl_int error = clFinish(setup->bench.queue);
    board_clear(setup->bench.slot);
    struct instance instance = {.kernels = setup->kernels};
    struct resident graph = {.id = setup->resident->id,
                             .device = setup->resident->device,
                             .steps = setup->steps,
                             .step_count = setup->count,
                             .idle = &instance,
                             .instances = 1};
    return opencl_check(error, "fill device memory", status) &&
           (!setup->count ||
            setup->bench.run(setup->bench.context, &(struct run){.graph = &graph}, status));
}

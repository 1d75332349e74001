#include "daemon/worker/executor/install.h"

#include "daemon/base/util.h"
#include "daemon/worker/memory/ledger.h"

// Setup is one run of a graph of its own, whose kernels see only the resident's constants.
static bool run_setup(const struct resident *resident, const struct plan *plan,
                      struct runner runner, struct status *status)
{
    const size_t most = plan->dispatch_count - resident->dispatch_count;
    if (!most)
        return true;
    AUTO_FREE struct step *steps = calloc(most, sizeof(*steps));
    AUTO_FREE cl_kernel *kernels = calloc(most, sizeof(cl_kernel));
    if (!steps || !kernels)
        return status_out_of_memory(status);
    struct instance instance = {.kernels = kernels};
    struct resident setup = {.id = resident->id,
                             .device = resident->device,
                             .steps = steps,
                             .idle = &instance,
                             .instances = 1};
    bool made = true;
    for (size_t i = 0; i < plan->dispatch_count && made; i++) {
        const struct dispatch *dispatch = &plan->dispatches[i];
        if (!dispatch->setup)
            continue;
        steps[setup.step_count] = step_for_dispatch(dispatch, &resident->device->info);
        made = (kernels[setup.step_count++] = kernel_new(resident, NULL, dispatch, status));
    }
    made = made && runner.run(runner.context, &(struct run){.graph = &setup}, status);
    for (size_t i = 0; i < setup.step_count; i++)
        opencl_release_kernel(kernels[i]);
    return made;
}

static bool create_constants(struct resident *resident, const struct plan *plan,
                             struct workbench bench, struct runner runner, struct status *status)
{
    bool made = true;
    for (size_t id = 0; id < plan->buffer_count && made; id++) {
        const struct buffer *buffer = &plan->buffers[id];
        if (buffer->kind == BUFFER_CONSTANT || buffer->kind == BUFFER_SETUP)
            made = (resident->constants[id] = buffer_new(
                        resident->device, resident->id, buffer->size, buffer->data, bench, status));
    }
    // Also after a failure: the uploads read the plan's memory.
    cl_int error = clFinish(bench.queue);
    board_clear(bench.slot);
    made = made && opencl_check(error, "upload the constants", status) &&
           run_setup(resident, plan, runner, status);
    for (size_t id = 0; id < plan->buffer_count; id++) {
        if (plan->buffers[id].kind == BUFFER_SETUP) {
            opencl_release_buffer(resident->constants[id]);
            resident->constants[id] = NULL;
        }
    }
    return made;
}

static void release(struct resident *resident, cl_command_queue queue)
{
    for (struct instance *instance; (instance = resident->idle);) {
        resident->idle = instance->next;
        instance_free(instance, resident, queue);
    }
    for (size_t id = 0; id < resident->buffer_count; id++)
        opencl_release_buffer(resident->constants[id]);
    for (size_t i = 0; i < resident->program_count; i++)
        opencl_release_program(resident->programs[i]);
    pool_free(&resident->pool);
    free(resident);
}

struct resident *resident_install(uint64_t id, const struct device *device,
                                  const struct graph *graph, const struct plan *plan,
                                  const cl_program *programs, struct workbench bench,
                                  struct runner runner, struct status *status)
{
    const uint64_t peak = plan_device_bytes(plan);
    if (!ledger_take(device, peak, status))
        return NULL;
    struct resident *resident = calloc(1, sizeof(*resident));
    if (resident)
        *resident = (struct resident){.id = id, .device = device, .instances = 1};
    if (resident && resident_describe(resident, graph, plan)) {
        for (size_t i = 0; i < plan->program_count; i++)
            resident->programs[resident->program_count++] = opencl_share_program(programs[i]);
        if (create_constants(resident, plan, bench, runner, status) &&
            (resident->idle = instance_new(resident, bench, status))) {
            ledger_return(peak - resident_bytes(resident));
            return resident;
        }
    } else {
        status_out_of_memory(status);
    }
    if (resident)
        release(resident, bench.queue);
    ledger_return(peak);
    return NULL;
}

void resident_uninstall(struct resident *resident, cl_command_queue queue)
{
    if (!resident)
        return;
    const uint64_t bytes = resident_bytes(resident);
    release(resident, queue);
    ledger_return(bytes);
}

#include "daemon/worker/executor/install.h"

#include "daemon/base/util.h"
#include "daemon/worker/memory/ledger.h"

static bool add_constants(struct setup *setup, struct resident *resident, const struct plan *plan,
                          struct status *status)
{
    for (size_t id = 0; id < plan->buffer_count; id++) {
        const struct buffer *buffer = &plan->buffers[id];
        if ((buffer->kind == BUFFER_CONSTANT || buffer->kind == BUFFER_SETUP) &&
            !(resident->constants[id] =
                  setup_add_buffer(setup, buffer->size, buffer->data, 0, status)))
            return false;
    }
    // These kernels see only the constants.
    for (size_t i = 0; i < plan->dispatch_count; i++) {
        const struct dispatch *dispatch = &plan->dispatches[i];
        if (!dispatch->setup)
            continue;
        cl_kernel kernel = kernel_new(resident, NULL, dispatch, status);
        if (!kernel)
            return false;
        setup_add_dispatch(setup, dispatch, kernel);
    }
    return true;
}

static bool create_constants(struct resident *resident, const struct plan *plan,
                             struct workbench bench, struct status *status)
{
    struct setup setup;
    const size_t most_steps = plan->buffer_count + plan->dispatch_count - resident->dispatch_count;
    const bool made = setup_begin(&setup, resident, bench, most_steps, status) &&
                      add_constants(&setup, resident, plan, status) && setup_run(&setup, status);
    setup_end(&setup);
    for (size_t id = 0; id < plan->buffer_count; id++) {
        if (plan->buffers[id].kind == BUFFER_SETUP) {
            opencl_release_buffer(resident->constants[id]);
            resident->constants[id] = NULL;
        }
    }
    return made;
}

// Returns the bytes that stay on the device for other graphs.
static uint64_t release(struct resident *resident, cl_command_queue queue)
{
    for (struct instance *instance; (instance = resident->idle);) {
        resident->idle = instance->next;
        instance_free(instance, resident, queue);
    }
    const uint64_t staying = commons_leave(&resident->commons, resident->constants);
    for (size_t id = 0; id < resident->buffer_count; id++)
        opencl_release_buffer(resident->constants[id]);
    for (size_t i = 0; i < resident->program_count; i++)
        opencl_release_program(resident->programs[i]);
    pool_free(&resident->pool);
    free(resident);
    return staying;
}

struct resident *resident_install(uint64_t id, const struct device *device,
                                  const struct graph *graph, const struct plan *plan,
                                  const cl_program *programs, struct workbench bench,
                                  struct status *status)
{
    uint64_t held = plan_device_bytes(plan), freed = 0;
    if (!ledger_take(device, held, status))
        return NULL;
    struct resident *resident = calloc(1, sizeof(*resident));
    if (resident)
        *resident = (struct resident){.id = id, .device = device, .instances = 1};
    if (resident && resident_describe(resident, graph, plan)) {
        for (size_t i = 0; i < plan->program_count; i++)
            resident->programs[resident->program_count++] = opencl_share_program(programs[i]);
        if (create_constants(resident, plan, bench, status)) {
            freed = commons_join(&resident->commons, plan, resident->constants);
            resident->idle = instance_new(resident, bench, status);
        }
        if (resident->idle) {
            ledger_return(held - resident_bytes(resident) + freed);
            return resident;
        }
    } else {
        status_out_of_memory(status);
    }
    if (resident)
        held -= release(resident, bench.queue);
    ledger_return(held + freed);
    return NULL;
}

void resident_uninstall(struct resident *resident, cl_command_queue queue)
{
    if (!resident)
        return;
    const uint64_t bytes = resident_bytes(resident);
    ledger_return(bytes - release(resident, queue));
}

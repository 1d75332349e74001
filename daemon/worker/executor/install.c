#include "daemon/worker/executor/install.h"

// Setup dispatches bypass the scheduler, so they go one short piece at a time.
static const double SETUP_PIECE_NS = 1e6;

static bool run_setup(const struct resident *resident, const struct dispatch *dispatch,
                      struct workbench bench, struct status *status)
{
    cl_kernel kernel = kernel_new(resident, NULL, dispatch, status);
    if (!kernel)
        return false;
    struct step step = step_for_dispatch(dispatch, &resident->device->info);
    cl_int error = CL_SUCCESS;
    for (uint64_t first = 0, units; first < step.units && !error; first += units) {
        units = step_piece(&step, first, SETUP_PIECE_NS);
        board_note(bench.slot, resident->id);
        cl_event event = NULL;
        error = step_enqueue_kernel(&step, first, units, bench.queue, kernel, &event);
        if (opencl_track(event) && !(error = clWaitForEvents(1, &event)))
            step.unit_ns = (double)elapsed_ns(event, event) / (double)units;
        turn_release_event(step.turn, event);
    }
    opencl_release_kernel(kernel);
    if (opencl_check(error, "run it", status))
        return true;
    status_prefix(status, "the kernel %s: ", dispatch->kernel);
    return false;
}

static bool create_constants(struct resident *resident, const struct plan *plan,
                             struct workbench bench, struct status *status)
{
    bool made = true;
    for (size_t id = 0; id < plan->buffer_count && made; id++) {
        const struct buffer *buffer = &plan->buffers[id];
        if (buffer->kind == BUFFER_CONSTANT || buffer->kind == BUFFER_SETUP)
            made = (resident->constants[id] = buffer_new(
                        resident->device, resident->id, buffer->size, buffer->data, bench, status));
    }
    for (size_t i = 0; i < plan->dispatch_count && made; i++)
        made =
            !plan->dispatches[i].setup || run_setup(resident, &plan->dispatches[i], bench, status);
    // Also after a failure: the uploads read the plan's memory.
    cl_int error = clFinish(bench.queue);
    board_clear(bench.slot);
    for (size_t id = 0; id < plan->buffer_count; id++) {
        if (plan->buffers[id].kind == BUFFER_SETUP) {
            opencl_release_buffer(resident->constants[id]);
            resident->constants[id] = NULL;
        }
    }
    return made && opencl_check(error, "upload the constants", status);
}

struct resident *resident_install(uint64_t id, const struct device *device,
                                  const struct graph *graph, const struct plan *plan,
                                  const cl_program *programs, struct workbench bench,
                                  struct status *status)
{
    struct resident *resident = calloc(1, sizeof(*resident));
    if (resident)
        *resident = (struct resident){.id = id, .device = device, .instances = 1};
    if (!resident || !resident_describe(resident, graph, plan)) {
        status_out_of_memory(status);
        resident_uninstall(resident, bench.queue);
        return NULL;
    }
    for (size_t i = 0; i < plan->program_count; i++)
        resident->programs[resident->program_count++] = opencl_share_program(programs[i]);
    if (create_constants(resident, plan, bench, status) &&
        (resident->idle = instance_new(resident, bench, status)))
        return resident;
    resident_uninstall(resident, bench.queue);
    return NULL;
}

void resident_uninstall(struct resident *resident, cl_command_queue queue)
{
    if (!resident)
        return;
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

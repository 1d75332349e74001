#include "daemon/device/prepared.h"

#include <string.h>

#include "daemon/base/util.h"

// Up to this size, a copy on the host costs less than another transfer.
enum { SMALL_OUTPUT_BYTES = 128 << 10 };
// Up to this size, so do a kernel's writes across the bus.
enum { TINY_OUTPUT_BYTES = 4 << 10 };

// Where memory is shared, the executor copies this much of a run sooner than a driver's thread
// would wake to do it.
enum { MAX_COPIED_BYTES = 256 << 10 };

// Setup dispatches bypass the scheduler, so they go one short piece at a time.
static const double SETUP_PIECE_NS = 1e6;

static uint64_t bytes_of_kind(const struct plan *plan, enum buffer_kind kind)
{
    uint64_t bytes = kind == BUFFER_SCRATCH ? plan->output_bytes : 0;
    for (size_t id = 0; id < plan->buffer_count; id++)
        if (plan->buffers[id].kind == kind &&
            (kind != BUFFER_SCRATCH || plan->buffers[id].owner == id))
            bytes += plan->buffers[id].size;
    return bytes;
}

uint64_t plan_device_bytes(const struct plan *plan)
{
    return bytes_of_kind(plan, BUFFER_CONSTANT) +
           max64((int64_t)bytes_of_kind(plan, BUFFER_SETUP),
                 (int64_t)bytes_of_kind(plan, BUFFER_SCRATCH));
}

static void *duplicate(struct pool *pool, const void *bytes, size_t size)
{
    void *copy = pool_alloc(pool, size, 1);
    return copy ? memcpy(copy, bytes, size) : NULL;
}

static bool add_dispatch(struct prepared *prepared, struct dispatch dispatch)
{
    struct pool *pool = &prepared->pool;
    size_t count = 0;
    while (dispatch.args[count].kind != ARG_END)
        count++;
    struct arg *args = duplicate(pool, dispatch.args, (count + 1) * sizeof(*args));
    for (size_t i = 0; args && i < count; i++)
        if (args[i].kind == ARG_VALUE &&
            !(args[i].value = duplicate(pool, args[i].value, args[i].size)))
            return false;
    dispatch.args = args;
    dispatch.kernel = pool_printf(pool, "%s", dispatch.kernel);
    dispatch.node = pool_printf(pool, "%s", dispatch.node ? dispatch.node : "");
    prepared->steps[prepared->step_count++] = step_for_dispatch(&dispatch, &prepared->device->info);
    prepared->dispatch_count++;
    return args && dispatch.kernel && dispatch.node;
}

static bool host_copies(const struct prepared *prepared, buffer_id id, size_t size)
{
    if (id == OUTPUT_BLOCK && prepared->block_on_host)
        return true;
    return prepared->device->maps_in_place && prepared->copied_bytes + size <= MAX_COPIED_BYTES &&
           (id == OUTPUT_BLOCK || prepared->buffers[id].kind == BUFFER_SCRATCH);
}

static void add_transfer(struct prepared *prepared, enum step_kind kind, buffer_id buffer,
                         size_t size, size_t place)
{
    if (!size)
        return;
    struct step step = step_for_transfer(kind, buffer, size, place);
    if (host_copies(prepared, buffer, size)) {
        prepared->copies[prepared->copy_count++] = step;
        prepared->copied_bytes += size;
    } else {
        prepared->steps[prepared->step_count++] = step;
    }
}

static size_t used_size(const struct plan *plan, buffer_id id)
{
    return plan->buffers[id].kind == BUFFER_UNUSED ? 0 : plan->buffers[id].size;
}

// Where a buffer's bytes will be in the staging memory, which starts with the first `fetched` bytes
// of the output block.
static size_t stage(struct prepared *prepared, buffer_id id, size_t size, size_t fetched)
{
    const struct buffer *buffer = &prepared->buffers[id];
    if (buffer->kind == BUFFER_SCRATCH && !buffer->owner && buffer->offset + size <= fetched)
        return buffer->offset;
    size_t offset = prepared->staging_bytes;
    add_transfer(prepared, STEP_DOWNLOAD_STAGED, id, size, offset);
    prepared->staging_bytes += size;
    return offset;
}

static bool suits_host_memory(const struct plan *plan)
{
    if (plan->output_count != 1 || plan->outputs[0].row_count || !plan->output_bytes ||
        plan->output_bytes > TINY_OUTPUT_BYTES)
        return false;
    for (size_t i = 0; i < plan->dispatch_count; i++)
        for (const struct arg *arg = plan->dispatches[i].args; arg->kind != ARG_END; arg++)
            if (arg->buffer == plan->outputs[0].buffer && arg->kind != ARG_WRITE)
                return false;
    return true;
}

static void add_downloads(struct prepared *prepared, const struct graph *graph,
                          const struct plan *plan)
{
    size_t fetched = plan->output_bytes <= SMALL_OUTPUT_BYTES ? plan->output_bytes : 0;
    prepared->block_on_host = prepared->device->create_host_buffer && suits_host_memory(plan);
    add_transfer(prepared, STEP_DOWNLOAD_STAGED, OUTPUT_BLOCK, fetched, 0);
    prepared->staging_bytes = fetched;
    for (size_t i = 0; i < plan->output_count; i++) {
        const struct plan_port *port = &plan->outputs[i];
        struct output_route *route = &prepared->outputs[i];
        route->size =
            min64((int64_t)used_size(plan, port->buffer), tensor_bytes(graph->outputs[i]));
        route->variable_rows = used_size(plan, port->row_count) > 0;
        route->staged = route->variable_rows || route->size <= SMALL_OUTPUT_BYTES;
        if (route->staged)
            route->staging_offset = stage(prepared, port->buffer, route->size, fetched);
        else
            add_transfer(prepared, STEP_DOWNLOAD, port->buffer, route->size, plan->input_count + i);
        if (route->variable_rows) {
            route->max_rows = graph->outputs[i]->shape.dims[0];
            route->row_count_offset = stage(prepared, port->row_count, sizeof(uint32_t), fetched);
            prepared->variable_rows = true;
        }
    }
}

static bool copy_plan(struct prepared *prepared, const struct graph *graph, const struct plan *plan)
{
    struct pool *pool = &prepared->pool;
    size_t transfers = plan->input_count + 2 * plan->output_count + 1;
    prepared->steps = pool_alloc(pool, transfers + plan->dispatch_count, sizeof(struct step));
    prepared->copies = pool_alloc(pool, transfers, sizeof(struct step));
    prepared->outputs = pool_alloc(pool, plan->output_count, sizeof(struct output_route));
    prepared->programs = pool_alloc(pool, plan->program_count, sizeof(cl_program));
    prepared->constants = pool_alloc(pool, plan->buffer_count, sizeof(cl_mem));
    prepared->buffers = duplicate(pool, plan->buffers, plan->buffer_count * sizeof(struct buffer));
    if (!prepared->steps || !prepared->copies || !prepared->outputs || !prepared->programs ||
        !prepared->constants || !prepared->buffers)
        return false;
    prepared->buffer_count = plan->buffer_count;
    for (size_t id = 0; id < plan->buffer_count; id++)
        prepared->buffers[id].data = NULL;
    prepared->output_bytes = plan->output_bytes;
    prepared->input_count = plan->input_count;
    prepared->output_count = plan->output_count;
    prepared->variant_count = plan->variant_count;
    memcpy(prepared->variants, plan->variants, sizeof(prepared->variants));
    prepared->constant_bytes = bytes_of_kind(plan, BUFFER_CONSTANT);
    prepared->instance_bytes = bytes_of_kind(plan, BUFFER_SCRATCH);

    for (size_t i = 0; i < plan->input_count; i++) {
        buffer_id id = plan->inputs[i].buffer;
        add_transfer(prepared, STEP_UPLOAD, id,
                     min64((int64_t)used_size(plan, id), tensor_bytes(graph->inputs[i])), i);
    }
    for (size_t i = 0; i < plan->dispatch_count; i++)
        if (!plan->dispatches[i].setup && !add_dispatch(prepared, plan->dispatches[i]))
            return false;
    add_downloads(prepared, graph, plan);
    return true;
}

static bool run_setup(const struct prepared *prepared, const struct dispatch *dispatch,
                      struct workbench bench, struct status *status)
{
    cl_kernel kernel = kernel_new(prepared, NULL, dispatch, status);
    if (!kernel)
        return false;
    struct step step = step_for_dispatch(dispatch, &prepared->device->info);
    cl_int error = CL_SUCCESS;
    for (uint64_t first = 0, units; first < step.units && !error; first += units) {
        units = step_piece(&step, first, SETUP_PIECE_NS);
        board_note(bench.slot, prepared->id);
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

static bool create_constants(struct prepared *prepared, const struct plan *plan,
                             struct workbench bench, struct status *status)
{
    bool made = true;
    for (size_t id = 0; id < plan->buffer_count && made; id++) {
        const struct buffer *buffer = &plan->buffers[id];
        if (buffer->kind == BUFFER_CONSTANT || buffer->kind == BUFFER_SETUP)
            made = (prepared->constants[id] =
                        buffer_new(prepared, buffer->size, buffer->data, bench, status));
    }
    for (size_t i = 0; i < plan->dispatch_count && made; i++)
        made =
            !plan->dispatches[i].setup || run_setup(prepared, &plan->dispatches[i], bench, status);
    // Also after a failure: the uploads read the plan's memory.
    cl_int error = clFinish(bench.queue);
    board_clear(bench.slot);
    for (size_t id = 0; id < plan->buffer_count; id++) {
        if (plan->buffers[id].kind == BUFFER_SETUP) {
            opencl_release_buffer(prepared->constants[id]);
            prepared->constants[id] = NULL;
        }
    }
    return made && opencl_check(error, "upload the constants", status);
}

struct prepared *prepared_new(uint64_t id, const struct device *device, const struct graph *graph,
                              const struct plan *plan, const cl_program *programs,
                              struct workbench bench, struct status *status)
{
    struct prepared *prepared = calloc(1, sizeof(*prepared));
    if (prepared)
        *prepared = (struct prepared){.id = id, .device = device, .instances = 1};
    if (!prepared || !copy_plan(prepared, graph, plan)) {
        status_set(status, STATUS_OUT_OF_MEMORY, "out of memory");
        prepared_free(prepared, bench.queue);
        return NULL;
    }
    for (size_t i = 0; i < plan->program_count; i++)
        prepared->programs[prepared->program_count++] = opencl_share_program(programs[i]);
    if (create_constants(prepared, plan, bench, status) &&
        (prepared->idle = instance_new(prepared, bench, status)))
        return prepared;
    prepared_free(prepared, bench.queue);
    return NULL;
}

void prepared_free(struct prepared *prepared, cl_command_queue queue)
{
    if (!prepared)
        return;
    for (struct instance *instance; (instance = prepared->idle);) {
        prepared->idle = instance->next;
        instance_free(instance, prepared, queue);
    }
    for (size_t id = 0; id < prepared->buffer_count; id++)
        opencl_release_buffer(prepared->constants[id]);
    for (size_t i = 0; i < prepared->program_count; i++)
        opencl_release_program(prepared->programs[i]);
    pool_free(&prepared->pool);
    free(prepared);
}

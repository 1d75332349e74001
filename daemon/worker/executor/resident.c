#include "daemon/worker/executor/resident.h"

#include "daemon/base/util.h"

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

static bool add_dispatch(struct resident *resident, struct dispatch dispatch)
{
    struct pool *pool = &resident->pool;
    size_t count = 0;
    while (dispatch.args[count].kind != ARG_END)
        count++;
    struct arg *args = pool_copy(pool, dispatch.args, (count + 1) * sizeof(*args));
    for (size_t i = 0; args && i < count; i++)
        if (args[i].kind == ARG_VALUE &&
            !(args[i].value = pool_copy(pool, args[i].value, args[i].size)))
            return false;
    dispatch.args = args;
    dispatch.kernel = pool_printf(pool, "%s", dispatch.kernel);
    dispatch.node = pool_printf(pool, "%s", dispatch.node ? dispatch.node : "");
    resident->steps[resident->step_count++] = step_for_dispatch(&dispatch, &resident->device->info);
    resident->dispatch_count++;
    return args && dispatch.kernel && dispatch.node;
}

static void add_transfer(struct resident *resident, enum step_kind kind, buffer_id buffer,
                         size_t size, size_t place)
{
    resident->steps[resident->step_count++] = step_for_transfer(kind, buffer, size, place);
}

static void add_download(struct resident *resident, const struct route *route, size_t port)
{
    if (route->kind == ROUTE_COPIED)
        add_transfer(resident, STEP_DOWNLOAD, route->buffer, route->size, port);
    else if (route->kind == ROUTE_PINNED && route->buffer != OUTPUT_BLOCK)
        add_transfer(resident, STEP_BOUNCE, route->buffer, route->size, route->offset);
}

static bool add_steps(struct resident *resident, const struct plan *plan)
{
    const struct routes *routes = &resident->routes;
    if (routes->remaps)
        add_transfer(resident, STEP_UNMAP, 0, 1, 0);
    for (size_t i = 0; i < routes->input_count; i++)
        if (routes->inputs[i].kind == ROUTE_COPIED)
            add_transfer(resident, STEP_UPLOAD, routes->inputs[i].buffer, routes->inputs[i].size,
                         i);
    for (size_t i = 0; i < plan->dispatch_count; i++)
        if (!plan->dispatches[i].setup && !add_dispatch(resident, plan->dispatches[i]))
            return false;
    if (routes->fetched_bytes)
        add_transfer(resident, STEP_BOUNCE, OUTPUT_BLOCK, routes->fetched_bytes, 0);
    for (size_t i = 0; i < routes->output_count; i++) {
        add_download(resident, &routes->outputs[i].data, routes->input_count + i);
        add_download(resident, &routes->outputs[i].row_count, 0);
    }
    if (routes->remaps)
        add_transfer(resident, STEP_MAP, 0, 1, 0);
    return true;
}

bool resident_describe(struct resident *resident, const struct graph *graph,
                       const struct plan *plan)
{
    struct pool *pool = &resident->pool;
    size_t transfers = plan->input_count + 2 * plan->output_count + 3;
    resident->steps = pool_alloc(pool, transfers + plan->dispatch_count, sizeof(struct step));
    resident->programs = pool_alloc(pool, plan->program_count, sizeof(cl_program));
    resident->constants = pool_alloc(pool, plan->buffer_count, sizeof(cl_mem));
    resident->buffers = pool_copy(pool, plan->buffers, plan->buffer_count * sizeof(struct buffer));
    resident->variants = pool_copy(pool, plan->variants, plan->variant_count * sizeof(variant_id));
    if (!resident->steps || !resident->programs || !resident->constants || !resident->buffers ||
        !resident->variants)
        return false;
    resident->buffer_count = plan->buffer_count;
    for (size_t id = 0; id < plan->buffer_count; id++)
        resident->buffers[id].data = NULL;
    resident->output_bytes = plan->output_bytes;
    resident->variant_count = plan->variant_count;
    resident->constant_bytes = bytes_of_kind(plan, BUFFER_CONSTANT);
    resident->instance_bytes = bytes_of_kind(plan, BUFFER_SCRATCH);
    return routes_choose(&resident->routes, pool, resident->device, graph, plan) &&
           add_steps(resident, plan);
}

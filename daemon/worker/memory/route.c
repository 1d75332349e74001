#include "daemon/worker/memory/route.h"

// Up to this size, a copy on the host costs less than another transfer.
enum { SMALL_OUTPUT_BYTES = 128 << 10 };
// Up to this size, so do a kernel's writes across the bus.
enum { TINY_OUTPUT_BYTES = 4 << 10 };

// Where memory is shared, the executor copies this much of a run sooner than a driver's thread
// would wake to do it.
enum { MAX_MAPPED_BYTES = 256 << 10 };
// A GPU's driver would copy twice, or map for itself. But the executor must not be kept long.
enum { MAX_REMAPPED_BYTES = 4 << 20 };

struct chooser {
    struct routes *routes;
    const struct device *device;
    const struct plan *plan;
    size_t mapped_bytes;
};

static size_t used_size(const struct plan *plan, buffer_id id)
{
    return plan->buffers[id].kind == BUFFER_UNUSED ? 0 : plan->buffers[id].size;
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

static bool find_replaceable(struct routes *routes, const struct plan *plan)
{
    // By buffer, a set of the kinds of argument that it is.
    AUTO_FREE uint8_t *kinds = calloc(plan->buffer_count, 1);
    if (!kinds)
        return false;
    for (size_t i = 0; i < plan->output_count; i++)
        kinds[plan->outputs[i].buffer] = 1 << ARG_WRITE;
    for (size_t i = 0; i < plan->dispatch_count; i++)
        for (const struct arg *arg = plan->dispatches[i].args; arg->kind != ARG_END; arg++)
            kinds[arg->buffer] |= 1 << arg->kind;
    for (size_t i = 0; i < plan->input_count; i++)
        routes->replaceable[i] =
            kinds[plan->inputs[i].buffer] == 1 << ARG_READ ? plan->inputs[i].buffer : 0;
    return true;
}

// Mapped if that is allowed and it pays, and else copied.
static struct route direct_route(struct chooser *chooser, buffer_id id, int64_t bytes)
{
    const struct buffer *buffer = &chooser->plan->buffers[id];
    const size_t size = (size_t)min64((int64_t)used_size(chooser->plan, id), bytes);
    if (!size)
        return (struct route){.kind = ROUTE_NONE};
    const bool is_on_host = chooser->routes->block_on_host && buffer->owner == OUTPUT_BLOCK;
    const size_t most = chooser->device->quirks.maps_in_place ? MAX_MAPPED_BYTES
                        : chooser->routes->remaps             ? MAX_REMAPPED_BYTES
                                                              : 0;
    const bool is_cheap = chooser->mapped_bytes + size <= most;
    if (buffer->kind != BUFFER_SCRATCH || !(is_on_host || is_cheap))
        return (struct route){ROUTE_COPIED, id, 0, size};
    chooser->mapped_bytes += size;
    return (struct route){ROUTE_MAPPED, buffer->owner, buffer->offset, size};
}

static bool fetches_block(const struct plan *plan)
{
    return plan->output_bytes <= SMALL_OUTPUT_BYTES;
}

static struct route output_route(struct chooser *chooser, buffer_id id, int64_t bytes, bool varies)
{
    struct routes *routes = chooser->routes;
    const struct buffer *buffer = &chooser->plan->buffers[id];
    struct route route = direct_route(chooser, id, bytes);
    if (route.kind != ROUTE_COPIED || (!varies && route.size > SMALL_OUTPUT_BYTES))
        return route;
    if (buffer->kind == BUFFER_SCRATCH && buffer->owner == OUTPUT_BLOCK &&
        fetches_block(chooser->plan)) {
        routes->fetched_bytes = chooser->plan->output_bytes;
        return (struct route){ROUTE_PINNED, OUTPUT_BLOCK, buffer->offset, route.size};
    }
    route = (struct route){ROUTE_PINNED, id, routes->bounce_bytes, route.size};
    routes->bounce_bytes += route.size;
    return route;
}

bool routes_choose(struct routes *routes, struct pool *pool, const struct device *device,
                   const struct graph *graph, const struct plan *plan)
{
    const size_t block_room = fetches_block(plan) ? plan->output_bytes : 0;
    *routes = (struct routes){
        .inputs = pool_alloc(pool, plan->input_count, sizeof(struct route)),
        .replaceable = pool_alloc(pool, plan->input_count, sizeof(buffer_id)),
        .outputs = pool_alloc(pool, plan->output_count, sizeof(struct output_route)),
        .input_count = plan->input_count,
        .output_count = plan->output_count,
        .block_on_host = device_writes_to_host(device) && suits_host_memory(plan),
        .remaps = device->shares_memory && !device->info.is_cpu && !device->quirks.maps_in_place &&
                  !device_writes_to_host(device),
        .bounce_bytes = block_room,
    };
    if (!routes->inputs || !routes->replaceable || !routes->outputs ||
        !find_replaceable(routes, plan))
        return false;
    struct chooser chooser = {routes, device, plan, 0};
    for (size_t i = 0; i < plan->input_count; i++)
        routes->inputs[i] =
            direct_route(&chooser, plan->inputs[i].buffer, tensor_bytes(graph->inputs[i]));
    for (size_t i = 0; i < plan->output_count; i++) {
        struct output_route *output = &routes->outputs[i];
        const struct plan_port *port = &plan->outputs[i];
        output->row_count = output_route(&chooser, port->row_count, sizeof(uint32_t), true);
        const bool varies = output->row_count.kind != ROUTE_NONE;
        output->data =
            output_route(&chooser, port->buffer, tensor_bytes(graph->outputs[i]), varies);
        const struct tensor *tensor = graph->outputs[i];
        output->max_rows = varies ? (size_t)tensor->shape.dims[tensor->rows_axis] : 0;
        routes->variable_rows |= varies;
    }
    routes->remaps &= chooser.mapped_bytes > 0;
    if (!routes->fetched_bytes && routes->bounce_bytes == block_room)
        routes->bounce_bytes = 0;
    return true;
}

const struct route *routes_at(const struct routes *routes, size_t index)
{
    if (index < routes->input_count)
        return &routes->inputs[index];
    index -= routes->input_count;
    if (index >= 2 * routes->output_count)
        return NULL;
    return index % 2 ? &routes->outputs[index / 2].row_count : &routes->outputs[index / 2].data;
}

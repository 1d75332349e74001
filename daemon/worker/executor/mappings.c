#include "daemon/worker/executor/mappings.h"

#include <string.h>

cl_int mappings_open(struct instance *instance, const struct resident *resident,
                     cl_command_queue queue, bool blocks)
{
    cl_int error = CL_SUCCESS;
    const struct route *route;
    for (size_t i = 0; !error && (route = routes_at(&resident->routes, i)); i++) {
        const buffer_id id = route->buffer;
        if (route->kind != ROUTE_MAPPED || instance->mappings[id])
            continue;
        const bool is_block = id == OUTPUT_BLOCK;
        instance->mappings[id] = clEnqueueMapBuffer(
            queue, instance->buffers[id], blocks,
            is_block || !resident->routes.remaps ? CL_MAP_READ | CL_MAP_WRITE
                                                 : CL_MAP_WRITE_INVALIDATE_REGION,
            0, is_block ? resident->output_bytes : route->offset + route->size, 0, NULL, NULL,
            &error);
    }
    return error;
}

cl_int mappings_close(struct instance *instance, const struct resident *resident,
                      cl_command_queue queue)
{
    cl_int error = CL_SUCCESS;
    const struct route *route;
    for (size_t i = 0; !error && (route = routes_at(&resident->routes, i)); i++) {
        char **mapping = &instance->mappings[route->buffer];
        if (route->kind == ROUTE_MAPPED && *mapping &&
            !(error = clEnqueueUnmapMemObject(queue, instance->buffers[route->buffer], *mapping, 0,
                                              NULL, NULL)))
            *mapping = NULL;
    }
    return error;
}

cl_int mappings_fill(const struct instance *instance, const struct resident *resident,
                     void *const *inputs, cl_command_queue queue)
{
    cl_int error = CL_SUCCESS;
    for (size_t i = 0; !error && i < resident->routes.input_count; i++) {
        const struct route *route = &resident->routes.inputs[i];
        if (route->kind != ROUTE_MAPPED || !inputs[i])
            continue;
        if (instance->mappings[route->buffer])
            memcpy(instance->mappings[route->buffer] + route->offset, inputs[i], route->size);
        else
            error = clEnqueueWriteBuffer(queue, instance->buffers[route->buffer], CL_FALSE,
                                         route->offset, route->size, inputs[i], 0, NULL, NULL);
    }
    return error;
}

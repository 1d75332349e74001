#include "daemon/worker/executor/instance.h"

#include <string.h>

#include "daemon/base/util.h"
#include "daemon/worker/driver/lull.h"
#include "daemon/worker/executor/mappings.h"

// The scratch buffer whose OpenCL object this one uses.
static buffer_id holder_of(const struct buffer *buffer, buffer_id id)
{
    if (buffer->owner)
        return buffer->owner;
    return buffer->offset ? id : OUTPUT_BLOCK;
}

cl_mem bound_buffer(const struct resident *resident, const struct instance *instance, buffer_id id)
{
    const struct buffer *buffer = &resident->buffers[id];
    if (!instance || buffer->kind != BUFFER_SCRATCH)
        return resident->constants[id];
    return instance->buffers[holder_of(buffer, id)];
}

cl_kernel kernel_new(const struct resident *resident, const struct instance *instance,
                     const struct dispatch *dispatch, struct status *status)
{
    cl_int error;
    cl_kernel kernel = opencl_track(
        clCreateKernel(resident->programs[dispatch->program], dispatch->kernel, &error));
    cl_uint index = 0;
    for (; !error && dispatch->args[index].kind != ARG_END; index++) {
        const struct arg *arg = &dispatch->args[index];
        if (arg->kind == ARG_VALUE) {
            error = clSetKernelArg(kernel, index, arg->size, arg->value);
        } else {
            cl_mem buffer =
                bound_buffer(resident, instance, arg->buffer) ?: resident->device->absent;
            error = clSetKernelArg(kernel, index, sizeof(cl_mem), &buffer);
        }
    }
    if (opencl_check(error, index ? "set it" : "create it", status))
        return kernel;
    if (index)
        status_prefix(status, "argument %u of ", index - 1);
    status_prefix(status, "the kernel %s: ", dispatch->kernel);
    opencl_release_kernel(kernel);
    return NULL;
}

static cl_mem sub_buffer_new(cl_mem block, const struct buffer *buffer, struct status *status)
{
    cl_int error;
    cl_buffer_region range = {buffer->offset, buffer->size};
    cl_mem part = opencl_track(
        clCreateSubBuffer(block, CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, &range, &error));
    return opencl_check(error, "create a sub-buffer", status) ? part : NULL;
}

// One that is mapped again for each run had better lie where the host can reach it.
static cl_mem_flags host_flags_of(const struct routes *routes, buffer_id id)
{
    const struct route *route;
    for (size_t i = 0; routes->remaps && (route = routes_at(routes, i)); i++)
        if (route->kind == ROUTE_MAPPED && route->buffer == id)
            return CL_MEM_ALLOC_HOST_PTR;
    return 0;
}

static cl_mem output_block_new(struct setup *setup, struct status *status)
{
    const struct resident *resident = setup->resident;
    if (!resident->routes.block_on_host)
        return setup_add_buffer(setup, resident->output_bytes, NULL,
                                host_flags_of(&resident->routes, OUTPUT_BLOCK), status);
    cl_int error;
    cl_mem block = device_new_host_buffer(resident->device, resident->output_bytes, &error);
    return opencl_check(error, "pin memory for the output", status) ? block : NULL;
}

static bool create_scratch(struct instance *instance, const struct resident *resident,
                           struct workbench bench, struct status *status)
{
    CLEANUP(setup_end) struct setup setup;
    if (!setup_begin(&setup, resident, bench, resident->buffer_count, status) ||
        (resident->output_bytes &&
         !(instance->buffers[OUTPUT_BLOCK] = output_block_new(&setup, status))))
        return false;
    for (buffer_id id = 0; id < resident->buffer_count; id++) {
        const struct buffer *buffer = &resident->buffers[id];
        if (buffer->kind != BUFFER_SCRATCH || holder_of(buffer, id) != id)
            continue;
        instance->buffers[id] =
            buffer->owner ? setup_add_buffer(&setup, buffer->size, NULL,
                                             host_flags_of(&resident->routes, id), status)
                          : sub_buffer_new(instance->buffers[OUTPUT_BLOCK], buffer, status);
        if (!instance->buffers[id])
            return false;
    }
    return setup_run(&setup, status);
}

static char *map_for_good(cl_command_queue queue, cl_mem buffer, size_t size, struct status *status)
{
    cl_int error;
    char *bytes = clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, size, 0,
                                     NULL, NULL, &error);
    return opencl_check(error, "map a buffer", status) ? bytes : NULL;
}

static bool open_mappings(struct instance *instance, const struct resident *resident,
                          cl_command_queue queue, struct status *status)
{
    if (!opencl_check(mappings_open(instance, resident, queue, true), "map a buffer", status))
        return false;
    if (resident->routes.block_on_host)
        memset(instance->mappings[OUTPUT_BLOCK], 0, resident->output_bytes);
    return true;
}

static bool create_bounce(struct instance *instance, const struct resident *resident,
                          cl_command_queue queue, struct status *status)
{
    size_t size = resident->routes.bounce_bytes;
    if (!size || !resident->device->quirks.pins_host_memory) {
        instance->bounce = calloc(size + 1, 1);
        return instance->bounce || status_out_of_memory(status);
    }
    cl_int error;
    instance->pinned = opencl_track(
        clCreateBuffer(resident->device->context, CL_MEM_ALLOC_HOST_PTR, size, NULL, &error));
    if (!opencl_check(error, "pin memory for the outputs", status) ||
        !(instance->bounce = map_for_good(queue, instance->pinned, size, status)))
        return false;
    memset(instance->bounce, 0, size);
    return true;
}

static bool create_kernels(struct instance *instance, const struct resident *resident,
                           struct status *status)
{
    for (size_t i = 0; i < resident->step_count; i++) {
        const struct step *step = &resident->steps[i];
        if (step->kind == STEP_DISPATCH &&
            !(instance->kernels[i] = kernel_new(resident, instance, &step->dispatch, status)))
            return false;
    }
    return true;
}

struct instance *instance_new(const struct resident *resident, struct workbench bench,
                              struct status *status)
{
    struct instance *instance =
        calloc(1, sizeof(*instance) + resident->buffer_count * (sizeof(cl_mem) + sizeof(char *)) +
                      resident->step_count * sizeof(cl_kernel));
    if (!instance) {
        status_set(status, STATUS_OUT_OF_MEMORY, "out of memory");
        return NULL;
    }
    instance->buffers = (cl_mem *)(instance + 1);
    instance->mappings = (char **)(instance->buffers + resident->buffer_count);
    instance->kernels = (cl_kernel *)(instance->mappings + resident->buffer_count);
    bool made = create_scratch(instance, resident, bench, status);
    lull_await();
    board_note(bench.slot, resident->id);
    made = made && open_mappings(instance, resident, bench.queue, status) &&
           create_bounce(instance, resident, bench.queue, status);
    board_clear(bench.slot);
    if (made && create_kernels(instance, resident, status))
        return instance;
    instance_free(instance, resident, bench.queue);
    return NULL;
}

void instance_free(struct instance *instance, const struct resident *resident,
                   cl_command_queue queue)
{
    lull_await();
    if (!instance->pinned)
        free(instance->bounce);
    else if (instance->bounce)
        clEnqueueUnmapMemObject(queue, instance->pinned, instance->bounce, 0, NULL, NULL);
    mappings_close(instance, resident, queue);
    clFinish(queue);
    for (size_t i = 0; i < resident->step_count; i++)
        opencl_release_kernel(instance->kernels[i]);
    for (size_t id = resident->buffer_count; id-- > 0;)
        opencl_release_buffer(instance->buffers[id]);
    opencl_release_buffer(instance->pinned);
    free(instance);
}

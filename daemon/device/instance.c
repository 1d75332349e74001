#include <string.h>

#include "daemon/base/util.h"
#include "daemon/device/prepared.h"

// Large buffers are filled in parts, between which others' runs get the device.
enum { FILL_BYTES = 2 << 20 };
enum { MEM_LOCATION_HOST_NV = 1 << 0, MEM_PINNED_NV = 1 << 1 };

static cl_int fill_part(cl_command_queue queue, cl_mem buffer, size_t offset, size_t size,
                        const char *data)
{
    static const cl_uint4 zeros;
    if (data)
        return clEnqueueWriteBuffer(queue, buffer, CL_FALSE, offset, size, data + offset, 0, NULL,
                                    NULL);
    size_t pattern = size % sizeof(zeros) ? 1 : sizeof(zeros);
    return clEnqueueFillBuffer(queue, buffer, &zeros, pattern, offset, size, 0, NULL, NULL);
}

cl_mem buffer_new(const struct prepared *prepared, size_t size, const void *data,
                  struct workbench bench, struct status *status)
{
    cl_int error;
    cl_mem buffer = opencl_track(
        clCreateBuffer(prepared->device->context, CL_MEM_READ_WRITE, size, NULL, &error));
    for (size_t offset = 0; offset < size && !error; offset += FILL_BYTES) {
        board_note(bench.slot, prepared->id);
        error = fill_part(bench.queue, buffer, offset, min64((int64_t)(size - offset), FILL_BYTES),
                          data);
        if (!error && size > FILL_BYTES)
            error = clFinish(bench.queue);
    }
    if (opencl_check(error, "allocate it", status))
        return buffer;
    status_prefix(status, "a device buffer of %zu bytes: ", size);
    opencl_release_buffer(buffer);
    return NULL;
}

cl_kernel kernel_new(const struct prepared *prepared, const struct instance *instance,
                     const struct dispatch *dispatch, struct status *status)
{
    cl_int error;
    cl_kernel kernel = opencl_track(
        clCreateKernel(prepared->programs[dispatch->program], dispatch->kernel, &error));
    cl_uint index = 0;
    for (; !error && dispatch->args[index].kind != ARG_END; index++) {
        const struct arg *arg = &dispatch->args[index];
        if (arg->kind == ARG_VALUE) {
            error = clSetKernelArg(kernel, index, arg->size, arg->value);
        } else {
            cl_mem buffer = bound_buffer(prepared, instance, arg->buffer);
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

static cl_mem output_block_new(const struct prepared *prepared, struct workbench bench,
                               struct status *status)
{
    if (!prepared->block_on_host)
        return buffer_new(prepared, prepared->output_bytes, NULL, bench, status);
    cl_int error;
    const struct device *device = prepared->device;
    cl_mem block = opencl_track(device->create_host_buffer(device->context, CL_MEM_READ_WRITE,
                                                           MEM_LOCATION_HOST_NV | MEM_PINNED_NV,
                                                           prepared->output_bytes, NULL, &error));
    return opencl_check(error, "pin memory for the output", status) ? block : NULL;
}

static bool create_scratch(struct instance *instance, const struct prepared *prepared,
                           struct workbench bench, struct status *status)
{
    if (prepared->output_bytes &&
        !(instance->buffers[OUTPUT_BLOCK] = output_block_new(prepared, bench, status)))
        return false;
    for (buffer_id id = 0; id < prepared->buffer_count; id++) {
        const struct buffer *buffer = &prepared->buffers[id];
        if (buffer->kind != BUFFER_SCRATCH || holder_of(buffer, id) != id)
            continue;
        instance->buffers[id] =
            buffer->owner ? buffer_new(prepared, buffer->size, NULL, bench, status)
                          : sub_buffer_new(instance->buffers[OUTPUT_BLOCK], buffer, status);
        if (!instance->buffers[id])
            return false;
    }
    return true;
}

static char *map_for_good(cl_command_queue queue, cl_mem buffer, size_t size, struct status *status)
{
    cl_int error;
    char *bytes = clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, size, 0,
                                     NULL, NULL, &error);
    return opencl_check(error, "map a buffer", status) ? bytes : NULL;
}

static bool open_windows(struct instance *instance, const struct prepared *prepared,
                         cl_command_queue queue, struct status *status)
{
    for (size_t i = 0; i < prepared->copy_count; i++) {
        buffer_id id = window_of(prepared, &prepared->copies[i]);
        size_t size = id == OUTPUT_BLOCK ? prepared->output_bytes : prepared->buffers[id].size;
        if (!instance->windows[id] &&
            !(instance->windows[id] = map_for_good(queue, instance->buffers[id], size, status)))
            return false;
    }
    if (prepared->block_on_host)
        memset(instance->windows[OUTPUT_BLOCK], 0, prepared->output_bytes);
    return true;
}

static bool create_staging(struct instance *instance, const struct prepared *prepared,
                           cl_command_queue queue, struct status *status)
{
    size_t size = prepared->staging_bytes;
    if (!size || !prepared->device->pins_host_memory || prepared->block_on_host) {
        instance->staging = calloc(size + 1, 1);
        return instance->staging || status_fail(status, STATUS_OUT_OF_MEMORY, "out of memory");
    }
    cl_int error;
    instance->pinned = opencl_track(
        clCreateBuffer(prepared->device->context, CL_MEM_ALLOC_HOST_PTR, size, NULL, &error));
    if (!opencl_check(error, "pin memory for the outputs", status) ||
        !(instance->staging = map_for_good(queue, instance->pinned, size, status)))
        return false;
    memset(instance->staging, 0, size);
    return true;
}

static bool create_kernels(struct instance *instance, const struct prepared *prepared,
                           struct status *status)
{
    for (size_t i = 0; i < prepared->step_count; i++) {
        const struct step *step = &prepared->steps[i];
        if (step->kind == STEP_DISPATCH &&
            !(instance->kernels[i] = kernel_new(prepared, instance, &step->dispatch, status)))
            return false;
    }
    return true;
}

struct instance *instance_new(const struct prepared *prepared, struct workbench bench,
                              struct status *status)
{
    struct instance *instance =
        calloc(1, sizeof(*instance) + prepared->buffer_count * (sizeof(cl_mem) + sizeof(char *)) +
                      prepared->step_count * sizeof(cl_kernel));
    if (!instance) {
        status_set(status, STATUS_OUT_OF_MEMORY, "out of memory");
        return NULL;
    }
    instance->buffers = (cl_mem *)(instance + 1);
    instance->windows = (char **)(instance->buffers + prepared->buffer_count);
    instance->kernels = (cl_kernel *)(instance->windows + prepared->buffer_count);
    board_note(bench.slot, prepared->id);
    bool made = create_scratch(instance, prepared, bench, status) &&
                open_windows(instance, prepared, bench.queue, status) &&
                create_staging(instance, prepared, bench.queue, status) &&
                opencl_check(clFinish(bench.queue), "clear device memory", status);
    board_clear(bench.slot);
    if (made && create_kernels(instance, prepared, status))
        return instance;
    instance_free(instance, prepared, bench.queue);
    return NULL;
}

void instance_free(struct instance *instance, const struct prepared *prepared,
                   cl_command_queue queue)
{
    if (!instance->pinned)
        free(instance->staging);
    else if (instance->staging)
        clEnqueueUnmapMemObject(queue, instance->pinned, instance->staging, 0, NULL, NULL);
    for (size_t id = 0; id < prepared->buffer_count; id++)
        if (instance->windows[id])
            clEnqueueUnmapMemObject(queue, instance->buffers[id], instance->windows[id], 0, NULL,
                                    NULL);
    clFinish(queue);
    for (size_t i = 0; i < prepared->step_count; i++)
        opencl_release_kernel(instance->kernels[i]);
    for (size_t id = prepared->buffer_count; id-- > 0;)
        opencl_release_buffer(instance->buffers[id]);
    opencl_release_buffer(instance->pinned);
    free(instance);
}

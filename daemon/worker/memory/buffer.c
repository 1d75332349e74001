#include "daemon/worker/memory/buffer.h"

#include "daemon/base/util.h"

// Large buffers are filled in parts, between which others' runs get the device.
enum { FILL_BYTES = 2 << 20 };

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

cl_mem buffer_new(const struct device *device, uint64_t graph, size_t size, const void *data,
                  struct workbench bench, struct status *status)
{
    cl_int error;
    const cl_mem_flags flags =
        CL_MEM_READ_WRITE | (device->quirks.allocates_late ? CL_MEM_ALLOC_HOST_PTR : 0);
    cl_mem buffer = opencl_track(clCreateBuffer(device->context, flags, size, NULL, &error));
    for (size_t offset = 0; offset < size && !error; offset += FILL_BYTES) {
        board_note(bench.slot, graph);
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

#include "daemon/worker/driver/device.h"

#include <string.h>

const char *device_text(struct pool *pool, cl_device_id id, cl_device_info query)
{
    size_t size = 0;
    clGetDeviceInfo(id, query, 0, NULL, &size);
    char *text = pool_alloc(pool, size + 1, 1);
    return text && clGetDeviceInfo(id, query, size, text, NULL) == CL_SUCCESS ? text : "";
}

const char *platform_text(struct pool *pool, cl_platform_id id, cl_platform_info query)
{
    enum { SIZE = 1024 };
    char *text = pool_alloc(pool, SIZE + 1, 1);
    return text && clGetPlatformInfo(id, query, SIZE, text, NULL) == CL_SUCCESS ? text : "";
}

bool device_has_extension(const struct device *device, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = device->extensions; (at = strstr(at, name)); at += length)
        if ((at == device->extensions || at[-1] == ' ') && (at[length] == ' ' || !at[length]))
            return true;
    return false;
}

bool device_is_pocl(const struct device *device)
{
    return strcmp(device->platform, "Portable Computing Language") == 0;
}

void device_close(struct device *device)
{
    opencl_release_buffer(device->absent);
    if (device->context)
        clReleaseContext(device->context);
    pool_free(&device->pool);
    *device = (struct device){0};
}

cl_command_queue device_new_queue(const struct device *device, struct status *status)
{
    cl_int error;
    cl_command_queue queue =
        opencl_track(clCreateCommandQueue(device->context, device->id, 0, &error));
    return opencl_check(error, "create a command queue", status) ? queue : NULL;
}

cl_command_queue device_new_timed_queue(const struct device *device)
{
    return opencl_track(
        clCreateCommandQueue(device->context, device->id, CL_QUEUE_PROFILING_ENABLE, NULL));
}

cl_mem device_new_host_buffer(const struct device *device, size_t size, cl_int *error)
{
    enum { MEM_LOCATION_HOST_NV = 1 << 0, MEM_PINNED_NV = 1 << 1 };
    return opencl_track(device->create_buffer_nv(device->context, CL_MEM_READ_WRITE,
                                                 MEM_LOCATION_HOST_NV | MEM_PINNED_NV, size, NULL,
                                                 error));
}

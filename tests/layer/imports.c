// Emulates the two extensions that import a dma-buf, on a device whose memory is the host's.
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/layer/layer.h"

#include <CL/cl_ext.h>

static cl_icd_dispatch next;

static void CL_CALLBACK unmap(cl_mem buffer, void *bytes)
{
    size_t size = 0;
    next.clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof(size), &size, NULL);
    munmap(bytes, size);
}

static cl_mem import(cl_context context, cl_mem_flags flags, int fd, size_t size, cl_int *error)
{
    void *bytes =
        has_signal("no_imports") ? MAP_FAILED : mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
    *error = CL_INVALID_OPERATION;
    if (bytes == MAP_FAILED || flags != CL_MEM_READ_ONLY)
        return NULL;
    cl_mem buffer = next.clCreateBuffer(context, flags | CL_MEM_USE_HOST_PTR, size, bytes, error);
    next.clSetMemObjectDestructorCallback(buffer, unmap, bytes);
    note_call("import");
    return buffer;
}

static cl_mem import_arm(cl_context context, cl_mem_flags flags, const intptr_t *properties,
                         void *memory, size_t size, cl_int *error)
{
    if (properties[0] != CL_IMPORT_TYPE_ARM || properties[1] != CL_IMPORT_TYPE_DMA_BUF_ARM ||
        properties[2])
        abort();
    return import(context, flags, *(int *)memory, size, error);
}

static cl_mem import_khr(cl_context context, const cl_mem_properties *properties,
                         cl_mem_flags flags, size_t size, void *host, cl_int *error)
{
    if (properties[0] != CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR || properties[2] || host)
        abort();
    cl_mem buffer = import(context, flags, (int)properties[1], size, error);
    if (buffer)
        close((int)properties[1]);
    return buffer;
}

static cl_int acquire(cl_command_queue queue, cl_uint count, const cl_mem *buffers,
                      cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    note_call("acquire");
    return next.clEnqueueMigrateMemObjects(queue, count, buffers, 0, wait_count, waits, event);
}

static cl_int release(cl_command_queue queue, cl_uint count, const cl_mem *buffers,
                      cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    note_call("release");
    return next.clEnqueueMigrateMemObjects(queue, count, buffers, 0, wait_count, waits, event);
}

static void *find_function(cl_platform_id platform, const char *name)
{
    return !strcmp(name, "clImportMemoryARM")                       ? (void *)import_arm
           : !strcmp(name, "clEnqueueAcquireExternalMemObjectsKHR") ? (void *)acquire
           : !strcmp(name, "clEnqueueReleaseExternalMemObjectsKHR")
               ? (void *)release
               : next.clGetExtensionFunctionAddressForPlatform(platform, name);
}

void add_imports(cl_icd_dispatch *table)
{
    next = *table;
    table->clGetExtensionFunctionAddressForPlatform = find_function;
    table->clCreateBufferWithProperties = import_khr;
}

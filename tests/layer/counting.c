// Counts the references that the worker holds, apart from its own count, in the file "objects".
#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "tests/layer/layer.h"

static cl_icd_dispatch next;
static _Atomic int64_t *count;

#define CREATES(type, function, parameters, arguments)                                             \
    static type counted_##function parameters                                                      \
    {                                                                                              \
        type object = next.function arguments;                                                     \
        *count += object != NULL;                                                                  \
        return object;                                                                             \
    }

// For a function whose last parameter is `event`.
#define ENQUEUES(function, parameters, arguments)                                                  \
    static cl_int counted_##function parameters                                                    \
    {                                                                                              \
        cl_int error = next.function arguments;                                                    \
        *count += event && !error;                                                                 \
        return error;                                                                              \
    }

#define CHANGES(type, function, change)                                                            \
    static cl_int counted_##function(type object)                                                  \
    {                                                                                              \
        *count += (change);                                                                        \
        return next.function(object);                                                              \
    }

#define WAITS cl_uint n, const cl_event *waits, cl_event *event

CREATES(cl_mem, clCreateBuffer, (cl_context c, cl_mem_flags f, size_t s, void *h, cl_int *e),
        (c, f, s, h, e))
CREATES(cl_mem, clCreateSubBuffer,
        (cl_mem b, cl_mem_flags f, cl_buffer_create_type t, const void *r, cl_int *e),
        (b, f, t, r, e))
CREATES(cl_kernel, clCreateKernel, (cl_program p, const char *name, cl_int *e), (p, name, e))
CREATES(cl_command_queue, clCreateCommandQueue,
        (cl_context c, cl_device_id d, cl_command_queue_properties p, cl_int *e), (c, d, p, e))
CREATES(cl_program, clCreateProgramWithSource,
        (cl_context c, cl_uint n, const char **s, const size_t *l, cl_int *e), (c, n, s, l, e))
CREATES(cl_program, clCreateProgramWithBinary,
        (cl_context c, cl_uint n, const cl_device_id *d, const size_t *l, const unsigned char **b,
         cl_int *s, cl_int *e),
        (c, n, d, l, b, s, e))
ENQUEUES(clEnqueueNDRangeKernel,
         (cl_command_queue q, cl_kernel k, cl_uint r, const size_t *o, const size_t *g,
          const size_t *l, WAITS),
         (q, k, r, o, g, l, n, waits, event))
ENQUEUES(clEnqueueMarkerWithWaitList, (cl_command_queue q, WAITS), (q, n, waits, event))
ENQUEUES(clEnqueueReadBuffer,
         (cl_command_queue q, cl_mem m, cl_bool b, size_t o, size_t s, void *h, WAITS),
         (q, m, b, o, s, h, n, waits, event))
ENQUEUES(clEnqueueFillBuffer,
         (cl_command_queue q, cl_mem m, const void *p, size_t l, size_t o, size_t s, WAITS),
         (q, m, p, l, o, s, n, waits, event))
ENQUEUES(clEnqueueWriteBuffer,
         (cl_command_queue q, cl_mem m, cl_bool b, size_t o, size_t s, const void *h, WAITS),
         (q, m, b, o, s, h, n, waits, event))
CHANGES(cl_program, clRetainProgram, 1)
CHANGES(cl_program, clReleaseProgram, -1)
CHANGES(cl_mem, clReleaseMemObject, -1)
CHANGES(cl_kernel, clReleaseKernel, -1)
CHANGES(cl_event, clReleaseEvent, -1)
CHANGES(cl_command_queue, clReleaseCommandQueue, -1)

static cl_int counted_clCreateKernelsInProgram(cl_program program, cl_uint room, cl_kernel *kernels,
                                               cl_uint *kernel_count)
{
    cl_int error = next.clCreateKernelsInProgram(program, room, kernels, kernel_count);
    *count += error ? 0 : room;
    return error;
}

static cl_mem (*create_buffer_nv)(cl_context, cl_mem_flags, cl_bitfield, size_t, void *, cl_int *);

static cl_mem counted_create_buffer_nv(cl_context context, cl_mem_flags flags, cl_bitfield nv_flags,
                                       size_t size, void *host, cl_int *error)
{
    cl_mem buffer = create_buffer_nv(context, flags, nv_flags, size, host, error);
    *count += buffer != NULL;
    return buffer;
}

static void *counted_clGetExtensionFunctionAddressForPlatform(cl_platform_id platform,
                                                              const char *name)
{
    void *function = next.clGetExtensionFunctionAddressForPlatform(platform, name);
    if (!function || strcmp(name, "clCreateBufferNV") != 0)
        return function;
    create_buffer_nv = (__typeof__(create_buffer_nv))function;
    return (void *)counted_create_buffer_nv;
}

void add_counting(cl_icd_dispatch *table)
{
    char process[16] = "";
    prctl(PR_GET_NAME, process);
    int fd = strcmp(process, "armcld-worker") ? -1 : open_in_folder("objects", O_RDWR | O_CREAT);
    if (fd < 0 || ftruncate(fd, sizeof(*count)) != 0)
        return;
    count = mmap(NULL, sizeof(*count), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    *count = 0;
    next = *table;
#define COUNT(function) table->function = counted_##function
    COUNT(clCreateBuffer);
    COUNT(clCreateSubBuffer);
    COUNT(clGetExtensionFunctionAddressForPlatform);
    COUNT(clCreateKernel);
    COUNT(clCreateKernelsInProgram);
    COUNT(clCreateCommandQueue);
    COUNT(clCreateProgramWithSource);
    COUNT(clCreateProgramWithBinary);
    COUNT(clEnqueueNDRangeKernel);
    COUNT(clEnqueueReadBuffer);
    COUNT(clEnqueueMarkerWithWaitList);
    COUNT(clEnqueueFillBuffer);
    COUNT(clEnqueueWriteBuffer);
    COUNT(clRetainProgram);
    COUNT(clReleaseProgram);
    COUNT(clReleaseMemObject);
    COUNT(clReleaseKernel);
    COUNT(clReleaseEvent);
    COUNT(clReleaseCommandQueue);
}

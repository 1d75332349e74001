// A driver without timers, and a log of how the worker uses it.
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tests/layer/layer.h"

static cl_icd_dispatch next;

static cl_command_queue create_queue(cl_context context, cl_device_id device,
                                     cl_command_queue_properties properties, cl_int *error)
{
    if (!setting("NO_PROFILING") || !(properties & CL_QUEUE_PROFILING_ENABLE))
        return next.clCreateCommandQueue(context, device, properties, error);
    if (error)
        *error = CL_INVALID_QUEUE_PROPERTIES;
    return NULL;
}

static cl_int get_time(cl_event event, cl_profiling_info query, size_t room, void *out,
                       size_t *out_size)
{
    return setting("BROKEN_TIMERS")
               ? CL_PROFILING_INFO_NOT_AVAILABLE
               : next.clGetEventProfilingInfo(event, query, room, out, out_size);
}

static cl_int set_argument(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
    if (size == sizeof(cl_mem) && (!value || !memcmp(value, &(cl_mem){NULL}, size)))
        note_call("null");
    return next.clSetKernelArg(kernel, index, size, value);
}

static cl_int enqueue_kernel(cl_command_queue queue, cl_kernel kernel, cl_uint rank,
                             const size_t *offset, const size_t *global, const size_t *local,
                             cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    cl_command_queue_properties properties;
    next.clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof(properties), &properties, NULL);
    note_call(properties & CL_QUEUE_PROFILING_ENABLE ? "timed_launch" : "launch");
    return next.clEnqueueNDRangeKernel(queue, kernel, rank, offset, global, local, wait_count,
                                       waits, event);
}

static void *map(cl_command_queue queue, cl_mem buffer, cl_bool blocks, cl_map_flags flags,
                 size_t offset, size_t size, cl_uint wait_count, const cl_event *waits,
                 cl_event *event, cl_int *error)
{
    note_call("map");
    return next.clEnqueueMapBuffer(queue, buffer, blocks, flags, offset, size, wait_count, waits,
                                   event, error);
}

#define NOTED(name, function, parameters, arguments)                                               \
    static cl_int noted_##name parameters                                                          \
    {                                                                                              \
        note_call(#name);                                                                          \
        return next.function arguments;                                                            \
    }
#define WAITS cl_uint n, const cl_event *waits, cl_event *event

NOTED(flush, clFlush, (cl_command_queue q), (q))
NOTED(unmap, clEnqueueUnmapMemObject, (cl_command_queue q, cl_mem m, void *h, WAITS),
      (q, m, h, n, waits, event))
NOTED(read, clEnqueueReadBuffer,
      (cl_command_queue q, cl_mem m, cl_bool b, size_t o, size_t s, void *h, WAITS),
      (q, m, b, o, s, h, n, waits, event))
NOTED(write, clEnqueueWriteBuffer,
      (cl_command_queue q, cl_mem m, cl_bool b, size_t o, size_t s, const void *h, WAITS),
      (q, m, b, o, s, h, n, waits, event))

void add_manners(cl_icd_dispatch *table)
{
    next = *table;
    table->clCreateCommandQueue = create_queue;
    table->clGetEventProfilingInfo = get_time;
    table->clSetKernelArg = set_argument;
    table->clEnqueueNDRangeKernel = enqueue_kernel;
    table->clEnqueueMapBuffer = map;
    table->clFlush = noted_flush;
    table->clEnqueueUnmapMemObject = noted_unmap;
    table->clEnqueueReadBuffer = noted_read;
    table->clEnqueueWriteBuffer = noted_write;
}

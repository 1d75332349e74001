// Launches that abort, hang, wait, fail or do nothing, and a trace of them; builds that abort.
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include <unistd.h>

#include "tests/layer/layer.h"

static cl_icd_dispatch next;
static atomic_bool is_lost;
static _Atomic cl_event failed_event;

// Nothing later in the queue starts until the returned event is set.
static cl_event block(cl_command_queue queue)
{
    cl_context context;
    next.clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL);
    cl_event gate = next.clCreateUserEvent(context, NULL);
    next.clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL);
    return gate;
}

static void *open_when_let_go(void *gate)
{
    while (has_signal("hold"))
        usleep(1000);
    next.clSetUserEventStatus(gate, CL_COMPLETE);
    next.clReleaseEvent(gate);
    return NULL;
}

static void trace(cl_command_queue queue, const char *name, const size_t *offset,
                  const size_t *local, cl_uint wait_count)
{
    int fd = open_in_folder("trace", O_WRONLY | O_APPEND);
    if (fd < 0)
        return;
    dprintf(fd, "%s %p %u %d %zu\n", name, (void *)queue, wait_count,
            offset && (offset[0] || offset[1] || offset[2]), local[0] * local[1] * local[2]);
    close(fd);
}

static cl_int enqueue_kernel(cl_command_queue queue, cl_kernel kernel, cl_uint rank,
                             const size_t *offset, const size_t *global, const size_t *local,
                             cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    char name[128] = "";
    next.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof(name), name, NULL);

    if (take_signal("abort") || kernel_is_named(kernel, "ABORT_KERNEL"))
        abort();
    if (take_signal("fail"))
        is_lost = true;
    if (is_lost || take_signal("refuse"))
        return CL_OUT_OF_RESOURCES;
    if (event && take_signal("fail_later")) {
        cl_int error = next.clEnqueueMarkerWithWaitList(queue, wait_count, waits, event);
        failed_event = *event;
        return error;
    }
    if (take_signal("hang"))
        block(queue);
    pthread_t thread;
    if (has_signal("hold") && pthread_create(&thread, NULL, open_when_let_go, block(queue)) == 0)
        pthread_detach(thread);
    trace(queue, name, offset, local, wait_count);
    if (kernel_is_named(kernel, "SKIP_KERNEL") && !has_signal("skip_none"))
        return next.clEnqueueMarkerWithWaitList(queue, wait_count, waits, event);
    return next.clEnqueueNDRangeKernel(queue, kernel, rank, offset, global, local, wait_count,
                                       waits, event);
}

static cl_int finish(cl_command_queue queue)
{
    const cl_int error = next.clFinish(queue);
    return is_lost ? CL_OUT_OF_RESOURCES : error;
}

static cl_int get_event_info(cl_event event, cl_event_info query, size_t room, void *out,
                             size_t *out_size)
{
    const cl_int error = next.clGetEventInfo(event, query, room, out, out_size);
    if (event == failed_event && query == CL_EVENT_COMMAND_EXECUTION_STATUS)
        *(cl_int *)out = CL_OUT_OF_RESOURCES;
    return error;
}

static cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                            cl_int *error)
{
    if (!has_signal("no_memory"))
        return next.clCreateBuffer(context, flags, size, host, error);
    if (error)
        *error = CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return NULL;
}

static cl_int build_unless_told(cl_program program, cl_uint count, const cl_device_id *devices,
                                const char *options, void(CL_CALLBACK *notify)(cl_program, void *),
                                void *context)
{
    if (has_signal("hold_builds"))
        note_call("held_build");
    while (has_signal("hold_builds"))
        usleep(1000);
    if (has_signal("no_builds"))
        return CL_BUILD_PROGRAM_FAILURE;
    return next.clBuildProgram(program, count, devices, options, notify, context);
}

// Each build lingers, to give another the time to meet it.
static cl_int build_fragile(cl_program program, cl_uint count, const cl_device_id *devices,
                            const char *options, void(CL_CALLBACK *notify)(cl_program, void *),
                            void *context)
{
    static atomic_int building;
    if (building++)
        abort();
    usleep(500000);
    cl_int error = next.clBuildProgram(program, count, devices, options, notify, context);
    building--;
    return error;
}

void add_faults(cl_icd_dispatch *table)
{
    next = *table;
    table->clEnqueueNDRangeKernel = enqueue_kernel;
    table->clFinish = finish;
    table->clGetEventInfo = get_event_info;
    table->clCreateBuffer = create_buffer;
    table->clBuildProgram = setting("FRAGILE_COMPILER") ? build_fragile : build_unless_told;
}

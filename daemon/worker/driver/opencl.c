#include "daemon/worker/driver/opencl.h"

#include <stdatomic.h>

#include "daemon/worker/driver/lull.h"

static atomic_long objects;

static const char *error_name(cl_int error)
{
#define NAMED(name)                                                                                \
    case name:                                                                                     \
        return #name
    switch (error) {
        NAMED(CL_DEVICE_NOT_AVAILABLE);
        NAMED(CL_COMPILER_NOT_AVAILABLE);
        NAMED(CL_MEM_OBJECT_ALLOCATION_FAILURE);
        NAMED(CL_OUT_OF_RESOURCES);
        NAMED(CL_OUT_OF_HOST_MEMORY);
        NAMED(CL_BUILD_PROGRAM_FAILURE);
        NAMED(CL_MISALIGNED_SUB_BUFFER_OFFSET);
        NAMED(CL_INVALID_VALUE);
        NAMED(CL_INVALID_MEM_OBJECT);
        NAMED(CL_INVALID_BINARY);
        NAMED(CL_INVALID_BUILD_OPTIONS);
        NAMED(CL_INVALID_KERNEL_NAME);
        NAMED(CL_INVALID_ARG_INDEX);
        NAMED(CL_INVALID_ARG_VALUE);
        NAMED(CL_INVALID_ARG_SIZE);
        NAMED(CL_INVALID_KERNEL_ARGS);
        NAMED(CL_INVALID_WORK_GROUP_SIZE);
        NAMED(CL_INVALID_WORK_ITEM_SIZE);
        NAMED(CL_INVALID_GLOBAL_WORK_SIZE);
        NAMED(CL_INVALID_BUFFER_SIZE);
    default:
        return "OpenCL error";
    }
#undef NAMED
}

bool opencl_check(cl_int error, const char *action, struct status *status)
{
    if (error == CL_SUCCESS)
        return true;
    bool memory = error == CL_MEM_OBJECT_ALLOCATION_FAILURE || error == CL_OUT_OF_HOST_MEMORY ||
                  error == CL_INVALID_BUFFER_SIZE;
    return status_fail(status, memory ? STATUS_OUT_OF_MEMORY : STATUS_INTERNAL,
                       "cannot %s: %s (%d)", action, error_name(error), error);
}

void *opencl_track(void *object)
{
    if (object)
        atomic_fetch_add_explicit(&objects, 1, memory_order_relaxed);
    return object;
}

uint64_t opencl_object_count(void)
{
    return (uint64_t)atomic_load(&objects);
}

cl_program opencl_share_program(cl_program program)
{
    if (program)
        clRetainProgram(program);
    return opencl_track(program);
}

static bool untrack(const void *object)
{
    if (object)
        atomic_fetch_sub_explicit(&objects, 1, memory_order_relaxed);
    return object;
}

void opencl_release_buffer(cl_mem buffer)
{
    if (!untrack(buffer))
        return;
    lull_await();
    clReleaseMemObject(buffer);
}

void opencl_release_event(cl_event event)
{
    if (untrack(event))
        clReleaseEvent(event);
}

void opencl_release_kernel(cl_kernel kernel)
{
    if (untrack(kernel))
        clReleaseKernel(kernel);
}

void opencl_release_program(cl_program program)
{
    if (untrack(program))
        clReleaseProgram(program);
}

void opencl_release_queue(cl_command_queue queue)
{
    if (untrack(queue))
        clReleaseCommandQueue(queue);
}
